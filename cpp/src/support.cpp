#include "support.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace gbald {

constexpr std::align_val_t alignment{64};

void* allocate_aligned(std::size_t bytes) {
  void* memory = ::operator new(bytes, alignment);
#ifdef __linux__
  // Faulting large buffers in 4 kB pages costs as much as a pass over them.
  constexpr std::uintptr_t page = 4096;
  if (bytes >= std::size_t{4} << 20) {
    const auto start = (reinterpret_cast<std::uintptr_t>(memory) + page - 1) / page * page;
    madvise(reinterpret_cast<void*>(start), bytes - page, MADV_HUGEPAGE);
  }
#endif
  return memory;
}

void free_aligned(void* memory) { ::operator delete(memory, alignment); }

}  // namespace gbald
