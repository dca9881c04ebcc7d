//! Which of a model's predictions are kept.

use std::sync::OnceLock;

use crate::{
    model::Model,
    problem::{Problem, Result, require},
    table::{ColumnType, Input, InputReader, MAX_NAME_BYTES},
};

const USUAL_DAYS: u32 = 90;
const MOST_DAYS: u32 = 3650;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Keeping {
    /// The column under whose value a prediction is kept.
    pub id: String,
    pub days: u32,
    /// Whether its inputs are kept too.
    pub rows: bool,
}

impl Keeping {
    pub fn new(id: &str, days: Option<u32>, rows: bool, target: Option<&str>) -> Result<Self> {
        let id = id.trim();
        if !(1..=MAX_NAME_BYTES).contains(&id.len()) || id.contains(char::is_control) {
            return Err(Problem::invalid(
                "id",
                format_args!("\"{:.60}\"", id.escape_debug()),
                "a column's name",
            ));
        }
        if target == Some(id) {
            return Err(Problem::invalid(
                "id",
                "the model's target",
                "a column that names each row",
            ));
        }
        let allowed = format!("from 1 to {MOST_DAYS}");
        require("keep_days", days, &allowed, |days| (1..=MOST_DAYS).contains(&days))?;
        Ok(Self { id: id.to_owned(), days: days.unwrap_or(USUAL_DAYS), rows })
    }
}

/// The settings as one version applies them.
#[derive(Debug)]
pub(super) struct Keeper {
    pub settings: Keeping,
    reader: OnceLock<Option<InputReader>>,
    inputs: OnceLock<Vec<Input>>,
}

impl Keeper {
    pub fn new(settings: Keeping) -> Self {
        Self { settings, reader: OnceLock::new(), inputs: OnceLock::new() }
    }

    /// Reads the model's inputs and then the id, as text. There is none if the id is an input.
    pub fn reader(&self, model: &Model) -> Option<&InputReader> {
        let id = &self.settings.id;
        let make = || {
            let mut read_as = model.read_as.clone();
            read_as.units.remove(id);
            read_as.columns.as_mut().map(|columns| columns.shift_remove(id));
            let mut inputs = model.inputs.clone();
            inputs.push(Input { name: id.clone(), kind: ColumnType::Text });
            InputReader::new(&inputs, &read_as)
        };
        let is_input = || model.inputs.iter().any(|input| input.name == *id);
        self.reader.get_or_init(|| (!is_input()).then(make)).as_ref()
    }

    /// Notes the inputs whose cells are being kept, so that these can outlast the version.
    pub fn describe_inputs(&self, model: &Model) {
        self.inputs.get_or_init(|| model.inputs.clone());
    }

    /// Empty unless rows are kept.
    pub fn inputs(&self) -> &[Input] {
        self.inputs.get().map_or(&[], Vec::as_slice)
    }
}
