void f(const widget *w) {}
// 1: widget is not a type
