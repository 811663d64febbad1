#ifndef __GNUC_VA_LIST
#define __GNUC_VA_LIST
typedef __builtin_va_list __gnuc_va_list;
#endif

/* A C library asks for the type above alone with __need___va_list. */
#if !defined(__need___va_list) && !defined(__STDARG_H)
#define __STDARG_H
typedef __builtin_va_list va_list;
#if __STDC_VERSION__ >= 202311L
#define va_start(list, ...) __builtin_va_start(list, 0)
#else
#define va_start(list, last) __builtin_va_start(list, last)
#endif
#define va_arg(list, type) __builtin_va_arg(list, type)
#define va_end(list) __builtin_va_end(list)
#define va_copy(target, source) __builtin_va_copy(target, source)
#define __va_copy va_copy
#endif
#undef __need___va_list
