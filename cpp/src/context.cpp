#include "gbald/context.hpp"

#include <condition_variable>
#include <exception>
#include <mutex>

#include "support.hpp"

namespace gbald {
namespace {

constexpr std::chrono::milliseconds poll_interval{50};

// Unwinds the other workers after one has failed; the first failure is what the caller sees.
struct Cancelled {};

}  // namespace

Context::Context(int threads, Poll poll)
    : threads_(std::max(threads, 1)),
      poll_(std::move(poll)),
      owner_(std::this_thread::get_id()),
      next_poll_(std::chrono::steady_clock::now() + poll_interval) {}

void Context::check() {
  if (cancelled_.load(std::memory_order_relaxed)) throw Cancelled{};
  if (!poll_ || std::this_thread::get_id() != owner_) return;
  if (std::chrono::steady_clock::now() < next_poll_) return;
  poll_(share_.load(std::memory_order_relaxed));
  next_poll_ = std::chrono::steady_clock::now() + poll_interval;
}

void Context::parallel(Index tasks, const std::function<void(Index, int)>& body) {
  const int workers = int(std::min<Index>(threads_, tasks));
  if (workers <= 1 || in_parallel_.exchange(true)) {
    for (Index task = 0; task < tasks; ++task) {
      check();
      body(task, 0);
    }
    return;
  }

  std::atomic<Index> next{0};
  std::atomic<std::size_t> finished{0};
  std::mutex mutex;
  std::condition_variable done;
  std::exception_ptr failure;
  const auto guarded = [&](auto action) {
    try {
      action();
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (!failure) failure = std::current_exception();
      cancelled_ = true;
    }
  };
  const auto work = [&](int worker) {
    guarded([&] {
      for (Index task; (task = next++) < tasks;) {
        check();
        body(task, worker);
      }
    });
  };

  std::vector<std::thread> others;
  try {
    others.reserve(workers - 1);
    for (int worker = 1; worker < workers; ++worker) {
      others.emplace_back([&, worker] {
        // glibc makes a thread's exception state on first use, and aborts if it cannot. That
        // must not be left to the throw that reports a lack of memory.
        [[maybe_unused]] const volatile int in_flight = std::uncaught_exceptions();
        work(worker);
        const std::lock_guard lock(mutex);
        ++finished;
        done.notify_one();
      });
    }
  } catch (const std::exception&) {
    // The system has no more threads to give; those that started share the work.
  }
  work(0);
  for (bool all = false; !all;) {
    {
      std::unique_lock lock(mutex);
      all = done.wait_for(lock, poll_interval, [&] { return finished == others.size(); });
    }
    if (!all) guarded([&] { check(); });
  }
  for (std::thread& thread : others) thread.join();
  in_parallel_ = cancelled_ = false;
  if (failure) std::rethrow_exception(failure);
}

void Context::blocks(Index size, Index block, const std::function<void(Index, Index)>& body) {
  parallel(ceil_div(size, block),
           [&](Index task, int) { body(task * block, std::min(size, (task + 1) * block)); });
}

}  // namespace gbald
