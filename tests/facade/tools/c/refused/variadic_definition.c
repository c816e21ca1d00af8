int sum(int count, ...) { return count; }
// 1: variadic functions are not supported
