"""Our cycles and bytes beside those of avr-gcc and clang, on the same emulator."""
