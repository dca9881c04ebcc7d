//! Tokio tasks that claim jobs and run `train` on threads of low priority.

mod attempt;
mod dispatch;
mod inputs;
mod memory;
mod promotion;
mod sharing;
mod slots;
mod threads;
mod workers;

pub use self::{
    inputs::JobInputs,
    memory::default_memory_limit,
    workers::{WorkerSettings, Workers},
};
