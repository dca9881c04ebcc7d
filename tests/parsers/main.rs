//! What must hold of our parsers whatever the bytes. `fuzz/` searches for bytes that break it.
//!
//! Here the same checks run on the fuzzers' seeds and findings in `inputs/`, all made up, and on
//! seeded damage to each.

mod cells;
mod derive;
mod import;
mod tables;
mod tensors;

use std::{fs, panic, path::Path};

use fitd::compute::Context;
use rand::RngExt;

fn replay(folder: &str, check: fn(&[u8])) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder);
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let (whole, mut rng) = (fs::read(&path).unwrap(), Context::new(0).rng(0));
        let mut input = whole.clone();
        for _ in 0..30 {
            let passed = panic::catch_unwind(|| check(&input)).is_ok();
            assert!(passed, "{path:?}, as {}", input.escape_ascii());
            input.clone_from(&whole);
            let [to, from] = [(); 2].map(|()| rng.random_range(0..whole.len()));
            input[to] = whole[from];
        }
    }
}

#[test]
fn cells_and_dates() {
    replay("parsers/inputs/cells", cells::check);
}

#[test]
fn formulas() {
    replay("parsers/inputs/derive", derive::check);
}

#[test]
fn text_tables() {
    replay("parsers/inputs/tables", tables::check);
}

#[test]
fn tensor_and_mlflow_requests() {
    replay("parsers/inputs/tensors", tensors::check);
}

#[test]
fn model_files() {
    replay("fixtures/0.1.0/exports", import::check);
}
