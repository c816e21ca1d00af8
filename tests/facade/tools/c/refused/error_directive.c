#error not for this chip
// 1: #error not for this chip
