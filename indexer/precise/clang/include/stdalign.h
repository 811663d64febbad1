#pragma once
#define __alignas_is_defined 1
#define __alignof_is_defined 1
#if !defined(__cplusplus) && __STDC_VERSION__ < 202311L
#define alignas _Alignas
#define alignof _Alignof
#endif
