/* Formatted output and input, of integers and strings. Both streams are the card's debug output. */
#ifndef CAMILLE_STDIO_H
#define CAMILLE_STDIO_H

#include <stdarg.h>
#include <stddef.h>

typedef struct __file FILE;

#define stdout ((FILE *)"1")
#define stderr ((FILE *)"2")
#define EOF (-1)

int snprintf(char *text, size_t size, const char *format, ...);
int sprintf(char *text, const char *format, ...);
int printf(const char *format, ...);
int fprintf(FILE *stream, const char *format, ...);
int vsnprintf(char *text, size_t size, const char *format, va_list arguments);
int vsprintf(char *text, const char *format, va_list arguments);
int vprintf(const char *format, va_list arguments);
int vfprintf(FILE *stream, const char *format, va_list arguments);

int sscanf(const char *text, const char *format, ...);
int vsscanf(const char *text, const char *format, va_list arguments);

int putchar(int c);
int puts(const char *text);
int fputc(int c, FILE *stream);
int fputs(const char *text, FILE *stream);
size_t fwrite(const void *items, size_t size, size_t count, FILE *stream);
int fflush(FILE *stream);

#define putc fputc

/* For sources written for avr-libc. */
#define snprintf_P snprintf
#define sprintf_P sprintf
#define printf_P printf
#define fprintf_P fprintf
#define vsnprintf_P vsnprintf
#define vsprintf_P vsprintf
#define vfprintf_P vfprintf
#define sscanf_P sscanf
#define puts_P puts
#define fputs_P fputs

#endif
