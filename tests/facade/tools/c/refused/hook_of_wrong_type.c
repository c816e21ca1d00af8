void camille_process(void) {}
// 1: the hook is declared as uint16_t camille_process(struct camille_apdu *)
