//! Lets the compiler use the processor's widest vectors for a loop.

/// Runs `kernel`, which like all that it calls must be `#[inline(always)]`. The bound makes it
/// `FnOnce` and no more; an `Fn` would be called through a shim that lacks the instruction set.
#[inline(always)]
pub fn vectorised<R>(kernel: impl FnOnce() -> R) -> R {
    crate::compute::instruction_set().dispatch(kernel)
}

/// A bit for each byte that passes `test`.
#[inline(always)]
pub fn bits(bytes: &[u8; 64], test: impl Fn(u8) -> bool) -> u64 {
    let mut flags = [0u8; 64];
    for (flag, &byte) in flags.iter_mut().zip(bytes) {
        *flag = u8::from(test(byte)).wrapping_neg();
    }
    flags.as_chunks().0.iter().rev().fold(0, |mask, sixteen| mask << 16 | top_bits(*sixteen))
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn top_bits(bytes: [u8; 16]) -> u64 {
    // SAFETY: every x86-64 processor has SSE2.
    unsafe { std::arch::x86_64::_mm_movemask_epi8(bytemuck::cast(bytes)) as u64 }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn top_bits(bytes: [u8; 16]) -> u64 {
    // The product gathers the top bits of eight bytes in its last.
    let gather =
        |eight: u64| (eight & 0x8080_8080_8080_8080).wrapping_mul(0x0002_0408_1020_4081) >> 56;
    let bytes = u128::from_le_bytes(bytes);
    gather(bytes as u64) | gather((bytes >> 64) as u64) << 8
}

/// Writes the position of each of `bits`, and gives their count. It writes eight at a time, whether
/// or not there are as many, since a branch on their count would often be mispredicted.
#[inline(always)]
pub fn write_positions(start: u32, mut bits: u64, out: &mut [u32]) -> usize {
    let count = bits.count_ones() as usize;
    for eight in out.as_chunks_mut::<8>().0 {
        for position in eight {
            *position = start + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
    count
}
