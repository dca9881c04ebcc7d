//! Tokio tasks that claim jobs and run them: `train` and scoring on threads of low priority.

mod attempt;
mod dataset_jobs;
mod dispatch;
mod inputs;
mod memory;
mod promotion;
mod sharing;
mod slots;
mod submission;
mod threads;
mod workers;

pub use self::{
    inputs::JobInputs,
    memory::default_memory_limit,
    workers::{WorkerSettings, Workers},
};
