// The probe suite's first kernel, which has no bindings and does nothing.

@compute @workgroup_size(1)
fn no_bindings() {}
