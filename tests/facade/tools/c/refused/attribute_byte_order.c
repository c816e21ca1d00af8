struct __attribute__((scalar_storage_order("big-endian"))) wire { int length; };
// 1: the attribute scalar_storage_order is not supported
