pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(support STATIC ${support})
target_link_libraries(support PUBLIC gpu PkgConfig::cmocka)
target_compile_definitions(support PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# One program for each unit/test_*.c. A test that defines __wrap_f intercepts the product's calls
# to f, which is how faults are injected without hooks in the product.
file(GLOB tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(test ${tests})
  get_filename_component(name ${test} NAME_WE)
  add_executable(${name} ${test})
  target_link_libraries(${name} PRIVATE support daemon)
  target_compile_options(${name} PRIVATE -Wno-missing-prototypes -Wno-unused-parameter)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${test})
  file(READ ${test} text)
  string(REGEX MATCHALL "__wrap_[A-Za-z0-9_]+" wrapped "${text}")
  list(TRANSFORM wrapped REPLACE "__wrap_" "LINKER:--wrap=")
  target_link_options(${name} PRIVATE ${wrapped})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_executable(proof_cost bench/proof_cost.c)
target_link_libraries(proof_cost PRIVATE daemon)
target_compile_options(proof_cost PRIVATE -Wno-missing-prototypes)
target_link_options(proof_cost PRIVATE LINKER:--wrap=vault_load,--wrap=vault_prefetch)
