/* For sources written for avr-gcc. Here constants lie in the flash, and any pointer reads them. */
#ifndef CAMILLE_AVR_PGMSPACE_H
#define CAMILLE_AVR_PGMSPACE_H

#include <stdint.h>
#include <string.h>

#define PROGMEM
#define PGM_P const char *
#define PSTR(text) (text)

#define pgm_read_byte(address) (*(const uint8_t *)(address))
#define pgm_read_word(address) (*(const uint16_t *)(address))
#define pgm_read_dword(address) (*(const uint32_t *)(address))
#define pgm_read_byte_near pgm_read_byte
#define pgm_read_word_near pgm_read_word
#define pgm_read_dword_near pgm_read_dword

#define memcmp_P memcmp
#define memcpy_P memcpy
#define strcmp_P strcmp
#define strcpy_P strcpy
#define strlen_P strlen

#endif
