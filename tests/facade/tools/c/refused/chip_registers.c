#include <avr/io.h>
// 1: an extension cannot reach the chip's registers
