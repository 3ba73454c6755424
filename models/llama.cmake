# Leaves out of llama-cpp-python's build what Satchel never loads. See docs/install.md.
#
# It is given as CMAKE_TOOLCHAIN_FILE, because llama-cpp-python overrides -DLLAMA_BUILD_COMMON=OFF,
# but not a variable that is set here. It names no compiler, so the usual one is used.

set(LLAVA_BUILD OFF)         # images and audio
set(LLAMA_BUILD_COMMON OFF)  # what llama.cpp's own programs share, and its HTTP library
