add_executable(gbald_tests core_tests.cpp metric_tests.cpp)
gbald_configure(gbald_tests)
target_link_libraries(gbald_tests PRIVATE gbald::gbald)
add_test(NAME core COMMAND gbald_tests)

add_executable(gbald_budget_tests budget_tests.cpp)
gbald_configure(gbald_budget_tests)
target_link_libraries(gbald_budget_tests PRIVATE gbald::gbald)
add_test(NAME budgets COMMAND gbald_budget_tests)

add_executable(gbald_example "${PROJECT_SOURCE_DIR}/examples/core.cpp")
target_link_libraries(gbald_example PRIVATE gbald::gbald)
add_test(NAME example COMMAND gbald_example)
