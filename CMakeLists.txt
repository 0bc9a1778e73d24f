cmake_minimum_required(VERSION 3.18)
project(owld VERSION 0.2.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Kind of build" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(OWLD_TESTS "Build the tests" ON)
option(OWLD_WERROR "Treat warnings as errors" OFF)
set(OWLD_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>
                    $<$<BOOL:${OWLD_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE CL_TARGET_OPENCL_VERSION=120 OWLD_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})
if(OWLD_SANITIZE)
  add_compile_options(-fsanitize=${OWLD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${OWLD_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
foreach(package OpenCL gmp jansson libb2 libcrypto libcurl libmicrohttpd libsystemd libuv
                primesieve sqlite3 zlib)
  pkg_check_modules(${package} REQUIRED IMPORTED_TARGET ${package})
endforeach()

# Each top-level folder is one library, made of all its C files but main.c.
function(owld_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${folder} STATIC ${sources})
  target_link_libraries(${folder} PUBLIC ${ARGN})
endfunction()

owld_library(base Threads::Threads PkgConfig::jansson PkgConfig::zlib m)
owld_library(protocol base PkgConfig::gmp PkgConfig::libb2 PkgConfig::libcrypto
             PkgConfig::libcurl)
owld_library(gpu protocol PkgConfig::OpenCL PkgConfig::primesieve ${CMAKE_DL_LIBS})
owld_library(daemon gpu PkgConfig::libcurl PkgConfig::libsystemd PkgConfig::libuv
             PkgConfig::libmicrohttpd PkgConfig::sqlite3)
owld_library(ctl protocol)

add_executable(owld daemon/main.c)
target_link_libraries(owld PRIVATE daemon)
add_executable(owlctl ctl/main.c)
target_link_libraries(owlctl PRIVATE ctl)

# Each file x/name.ext that the patterns match becomes the string name_ext in the library.
function(owld_embed library)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  foreach(file ${files})
    get_filename_component(name ${file} NAME)
    string(MAKE_C_IDENTIFIER ${name} symbol)
    set(embedded ${PROJECT_BINARY_DIR}/embedded/${symbol}.c)
    add_custom_command(OUTPUT ${embedded} DEPENDS ${file} cmake/embed.cmake
      COMMAND ${CMAKE_COMMAND} -DINPUT=${file} -DOUTPUT=${embedded} -DSYMBOL=${symbol}
              -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
    target_sources(${library} PRIVATE ${embedded})
  endforeach()
endfunction()

owld_embed(gpu gpu/*.cl)
owld_embed(daemon daemon/web/page.html daemon/web/page.css daemon/web/page.js)

add_subdirectory(packaging)

if(OWLD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
