int *f(void) {
    int local = 1;
    return &local;
}
// 3: returns the address of a local, which ends with the call
