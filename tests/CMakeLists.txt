pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(support STATIC ${support})
target_link_libraries(support PUBLIC gpu PkgConfig::cmocka)
# cmocka 2 frowns on assert_in_range, and cmocka 1 has nothing else.
target_compile_options(support PUBLIC -Wno-deprecated-declarations)
set_source_files_properties(support/farm.c PROPERTIES COMPILE_OPTIONS
                            "-Wno-missing-prototypes;-Wno-unused-parameter")
target_compile_options(support PRIVATE -Wno-unused-parameter)
target_compile_definitions(support PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# A source that defines __wrap_f intercepts the product's calls to f, which is how faults are
# injected without hooks in the product.
function(link_wrappers target source)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  string(REGEX MATCHALL "__wrap_[A-Za-z0-9_]+" wrapped "${text}")
  list(TRANSFORM wrapped REPLACE "__wrap_" "LINKER:--wrap=")
  target_link_options(${target} PRIVATE ${wrapped})
endfunction()

# One program for each unit/test_*.c.
file(GLOB tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(test ${tests})
  get_filename_component(name ${test} NAME_WE)
  add_executable(${name} ${test})
  target_link_libraries(${name} PRIVATE support daemon)
  target_compile_options(${name} PRIVATE -Wno-missing-prototypes -Wno-unused-parameter)
  link_wrappers(${name} ${test})
  file(STRINGS ${test} has_farm REGEX "support/farm.h")
  if(has_farm)
    link_wrappers(${name} support/farm.c)
  endif()
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/unit/run $<TARGET_FILE:${name}>)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# What the end-to-end tests preload to inject faults. A sanitizer would intercept the same calls.
add_library(faults MODULE e2e/faults.c)
target_compile_options(faults PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(faults PRIVATE -fno-sanitize=all)
target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS} Threads::Threads PkgConfig::gmp)

# And what they load in place of NVIDIA's management library.
add_library(nvml MODULE e2e/nvml.c)
target_compile_options(nvml PRIVATE -Wno-missing-prototypes)
set_target_properties(nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1
                                      LIBRARY_OUTPUT_DIRECTORY nvml)

add_library(sanitizers OBJECT sanitizers.c)
if(OWLD_SANITIZE)
  target_sources(owld PRIVATE $<TARGET_OBJECTS:sanitizers>)
endif()

add_executable(proof_cost bench/proof_cost.c)
target_link_libraries(proof_cost PRIVATE daemon)
target_compile_options(proof_cost PRIVATE -Wno-missing-prototypes)
link_wrappers(proof_cost bench/proof_cost.c)

add_executable(milestone_cost bench/milestone_cost.c)
target_link_libraries(milestone_cost PRIVATE daemon)

add_executable(time_convolution bench/time_convolution.c)
target_link_libraries(time_convolution PRIVATE support)

# tests/fuzz/run links the harnesses with libFuzzer. Other builds only compile them.
file(GLOB harnesses CONFIGURE_DEPENDS fuzz/*.c)
if(OWLD_SANITIZE MATCHES fuzzer)
  add_custom_target(fuzzers)
  foreach(harness ${harnesses})
    get_filename_component(name ${harness} NAME_WE)
    add_executable(fuzz_${name} ${harness})
    target_link_libraries(fuzz_${name} PRIVATE daemon -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
  endforeach()
else()
  add_library(harnesses OBJECT ${harnesses})
  target_link_libraries(harnesses PRIVATE daemon)
endif()

# Too slow for a CPU, so run by hand on a GPU.
add_executable(check_lengths gpu/check_lengths.c)
target_link_libraries(check_lengths PRIVATE gpu)

add_executable(count_finds gpu/count_finds.c)
target_link_libraries(count_finds PRIVATE daemon)
target_compile_options(count_finds PRIVATE -Wno-missing-prototypes)
link_wrappers(count_finds gpu/count_finds.c)

# Flips bits of the device's memory under each kind of work.
add_executable(flip_bits flips/flipper.c flips/main.c flips/scenario.c)
target_link_libraries(flip_bits PRIVATE support daemon)
target_compile_options(flip_bits PRIVATE -Wno-missing-prototypes -Wno-unused-parameter)
link_wrappers(flip_bits flips/flipper.c)
link_wrappers(flip_bits flips/scenario.c)
add_test(NAME flip_bits COMMAND flip_bits --count 3)
add_test(NAME flip_bits_ecm COMMAND flip_bits crop --field FP64 --count 5)

# What cards/check compiles.
add_executable(card_plan cards/card_plan.c)
target_link_libraries(card_plan PRIVATE support)
target_compile_options(card_plan PRIVATE -Wno-unused-parameter)
link_wrappers(card_plan cards/card_plan.c)

# What cards/races simulates.
add_executable(small_case cards/small_case.c)
target_link_libraries(small_case PRIVATE support)
link_wrappers(small_case cards/small_case.c)
