//! Lets the compiler use the processor's widest vectors for a loop.

/// Runs `kernel`, which like all that it calls must be `#[inline(always)]`. The bound makes it
/// `FnOnce` and no more; an `Fn` would be called through a shim that lacks the instruction set.
#[inline(always)]
pub fn vectorised<R>(kernel: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(kernel)
}
