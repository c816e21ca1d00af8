/* Read before every source file. The parser knows no assembly, so the preprocessor refuses it. */
#pragma GCC poison asm __asm __asm__
