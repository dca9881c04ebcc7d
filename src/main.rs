use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The allocator takes its first pages in a constructor of priority 101, so this must run sooner.
#[cfg(target_os = "linux")]
#[used]
// SAFETY: the function makes one system call, and needs nothing of Rust's runtime.
#[unsafe(link_section = ".init_array.00100")]
static START_WITHOUT_HUGE_PAGES: extern "C" fn() = {
    extern "C" fn start() {
        fitd::compute::allow_huge_pages(false);
    }
    start
};

fn main() -> ExitCode {
    fitd::cli::run()
}
