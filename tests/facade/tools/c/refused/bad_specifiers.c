unsigned signed a;
// 1: unsigned signed is not a type
