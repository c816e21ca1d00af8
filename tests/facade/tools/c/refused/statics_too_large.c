char small[100];
char large[500];
void f(int i) { large[i] = small[i]++; }
char g(int i) { return large[i]; }
// 2: the statics need 600 bytes of RAM, and a card has 512 for them; this one takes 500, unless it is const or CAMILLE_PERSISTENT
