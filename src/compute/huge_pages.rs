//! Huge pages speed up work on large tables, but make each thread's first byte cost 2 MB. So a
//! server starts without them, and stays small for as long as it only predicts.

/// Allows or forbids transparent huge pages for the memory that this process touches from now on.
pub fn allow_huge_pages(is_allowed: bool) {
    #[cfg(target_os = "linux")]
    {
        use std::ffi::{c_int, c_ulong};

        unsafe extern "C" {
            fn prctl(option: c_int, ...) -> c_int;
        }
        const PR_SET_THP_DISABLE: c_int = 41;
        const UNUSED: c_ulong = 0;
        // SAFETY: this option takes only integers. If it fails, only speed or size is affected.
        unsafe { prctl(PR_SET_THP_DISABLE, c_ulong::from(!is_allowed), UNUSED, UNUSED, UNUSED) };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = is_allowed;
}
