//! The colours, in a light and a dark form.
//!
//! Elements carry the light colours as plain attributes, which every viewer understands. One
//! style sheet swaps them where the reader prefers dark.

use std::{fmt::Write, sync::LazyLock};

pub const PAPER: &str = "#ffffff";
pub const INK: &str = "#1b2230";
pub const MUTED: &str = "#5b6577";
pub const RULE: &str = "#e6e9ef";

const NEUTRALS: [[&str; 2]; 4] =
    [[PAPER, "#181d27"], [INK, "#e8ebf2"], [MUTED, "#9ea8ba"], [RULE, "#2b3342"]];

/// After Okabe and Ito's set for colour-blind readers, with a darker yellow for white paper.
const GROUPS: [[&str; 2]; 8] = [
    ["#0072b2", "#4fa8e8"],
    ["#e08a00", "#f5b041"],
    ["#009e73", "#2cc79b"],
    ["#cc79a7", "#e79ac5"],
    ["#d1440a", "#ff7a4d"],
    ["#56b4e9", "#b4e1fa"],
    ["#8a7d00", "#f0e442"],
    ["#3c3c46", "#d5d5de"],
];

pub fn colour(group: Option<usize>) -> &'static str {
    group.map_or(MUTED, |group| GROUPS[group % GROUPS.len()][0])
}

/// The content of every plot's `<style>` element.
pub static STYLE: LazyLock<String> = LazyLock::new(|| {
    let mut style = "@media (prefers-color-scheme:dark){".to_owned();
    for [light, dark] in NEUTRALS.iter().chain(&GROUPS) {
        for paint in ["fill", "stroke"] {
            let _ = write!(style, ".fitd [{paint}='{light}']{{{paint}:{dark}}}");
        }
    }
    style + "}"
});
