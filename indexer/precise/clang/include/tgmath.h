/* Every argument converts to the type of the plain function, and which variant runs changes no call into a project. */
#include <complex.h>
#include <math.h>
