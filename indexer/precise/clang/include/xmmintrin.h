/* gcc's other headers of SSE and AVX intrinsics include this one before they declare theirs. */
#pragma once

/* Without it, intrinsics are macros that put gcc's builtins into the project's functions. */
#ifndef __OPTIMIZE__
#define __OPTIMIZE__ 1
#endif
/* clang has a builtin of this name, with which a call in C++ would be ambiguous. */
#define _mm_prefetch __gcc_mm_prefetch

#include_next <xmmintrin.h>
