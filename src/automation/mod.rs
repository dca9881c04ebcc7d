//! What fitd does unasked: running schedules, and telling webhooks of events.
//!
//! Both keep all their state in the database, and every server of a fleet takes part.

mod plan;
mod runner;
mod sender;

pub use self::{
    plan::{check_schedule, needs_admin},
    runner::ScheduleRunner,
    sender::WebhookSender,
};
