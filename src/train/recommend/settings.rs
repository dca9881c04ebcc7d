//! A request to recommend, checked against its dataset's description.

use crate::{
    learn::recommend::{
        Factorisation, ItemSimilarity, Part, Plan, Popular, Similarity, Size, repeats_for,
    },
    model::{AlgorithmName, Task},
    problem::{Code, Problem, Result, Warning, require},
    table::{ColumnType, Description, Profile, is_named_like_id, is_named_like_user_or_item},
    train::{Inputs, Method, Outline, Request, Validation, columns::DatasetColumns, parse_params},
};

const USUAL_HELD_SHARE: f64 = 0.2;
/// Ratings and weights are held in 32 bits, and whole numbers are exact up to here in 64.
const LARGEST_NUMBER: f64 = 1e15;

pub struct JobSettings<'a> {
    pub request: &'a Request,
    pub description: &'a Description,
    pub user: &'a Profile,
    pub item: &'a Profile,
    pub ratings: Option<&'a Profile>,
    pub weights: Option<&'a Profile>,
    /// With the type that it is read as.
    pub time: Option<(&'a Profile, ColumnType)>,
    /// `None` for `auto`.
    pub named: Option<Part>,
    /// `None` if nothing is held out.
    pub held_share: Option<f64>,
}

fn refusal(field: &str, detail: String) -> Problem {
    Problem::new(Code::InvalidField, detail).in_field(field)
}

impl<'a> JobSettings<'a> {
    pub fn of(inputs: Inputs<'a>) -> Result<Self> {
        Self::new(
            inputs.request,
            inputs.dataset.description,
            inputs.validation.map(|other| other.description),
        )
    }

    pub fn new(
        request: &'a Request,
        description: &'a Description,
        validation: Option<&Description>,
    ) -> Result<Self> {
        let columns = DatasetColumns::new(request, description)?;
        let roles = [
            ("user", &request.user),
            ("item", &request.item),
            ("target", &request.target),
            ("weights", &request.weights),
            ("time", &request.time),
        ];
        let mut found = [None; 5];
        for (at, &(field, name)) in roles.iter().enumerate() {
            let Some(name) = name else { continue };
            let column = columns.find(name, field)?;
            if let Some((other, _)) =
                roles[..at].iter().find(|(_, other)| other.as_ref() == Some(name))
            {
                let detail = format!("`{name}` cannot be both the `{other}` and the `{field}`.");
                return Err(refusal(field, detail).in_column(name));
            }
            if column.missing == description.rows {
                let problem = Problem::new(Code::UnsuitableData, format!("`{name}` is empty."));
                return Err(problem.in_field(field).in_column(name));
            }
            found[at] = Some(column);
        }
        let [user, item, ratings, weights, time] = found;
        let user =
            user.ok_or_else(|| lacks("user", "who viewed, bought or rated", request, description))?;
        let item = item.ok_or_else(|| {
            lacks("item", "what was viewed, bought or rated", request, description)
        })?;
        check_ids("user", user, description)?;
        check_ids("item", item, description)?;
        if ratings.is_some() && weights.is_some() {
            let detail =
                "Give either a `target` of ratings, or `weights` such as quantities, not both.";
            return Err(refusal("weights", detail.to_owned()));
        }
        let kind = |column: &Profile| columns.stated_type(column).unwrap_or(column.kind);
        for (field, column) in [("target", ratings), ("weights", weights)] {
            let is_usable = |it: &Profile| kind(it) == ColumnType::Number && !is_too_large(it);
            if let Some(column) = column.filter(|column| !is_usable(column)) {
                let allowed = "a column of numbers, none of them beyond 1e15";
                return Err(Problem::invalid(field, format!("`{}`", column.name), allowed)
                    .in_column(&column.name));
            }
        }
        let time = time.map(|column| (column, kind(column)));
        if let Some((column, ColumnType::Category | ColumnType::Text)) = time {
            let given = format!("`{}`", column.name);
            return Err(Problem::invalid("time", given, "a column of dates or numbers")
                .in_column(&column.name));
        }
        if let Some(other) = validation {
            let columns = DatasetColumns::without_types(request, other);
            let check = |(field, column): (&str, Option<&Profile>)| match column {
                Some(own) if field == "target" => {
                    columns.find(&own.name, "validation.dataset").map(drop)
                }
                Some(own) => {
                    check_ids(field, columns.find(&own.name, "validation.dataset")?, other)
                }
                None => Ok(()),
            };
            let needed = [("user", Some(user)), ("item", Some(item)), ("target", ratings)];
            needed.into_iter().try_for_each(check).map_err(|problem| Problem {
                detail: format!("In the validation dataset: {problem}"),
                ..problem
            })?;
        }
        let (named, held_share) = (named_part(request)?, held_share(request)?);
        Ok(Self { request, description, user, item, ratings, weights, time, named, held_share })
    }

    /// For so many users and items.
    pub fn outline(&self, [users, items]: [usize; 2]) -> Outline {
        // The log, its order, the histories and their stored form; and the same for their times.
        const BYTES_PER_ROW: [u64; 2] = [40, 24];
        const BYTES_PER_ID: u64 = 200;
        const FIXED_BYTES: u64 = 96 << 20;
        let rows = self.description.rows;
        let size = Size { users: users.max(1), items: items.max(1), entries: rows as usize };
        let parts = self.named.clone().map_or_else(|| Part::searched().into(), |part| vec![part]);
        let ratings = self.ratings.map(|_| match &self.named {
            Some(Part::Factorisation(params)) => params.clone(),
            _ => Factorisation::default(),
        });
        let holdouts = self.held_share.map_or(0, |_| repeats_for(size.users) as u64);
        // A model is copied and then spelled out when it is stored. A search keeps a few for each holdout.
        let copies = 4.max(if self.named.is_none() { 3 * holdouts } else { holdouts });
        let per_row = BYTES_PER_ROW[0] + 10 * holdouts + self.time.map_or(0, |_| BYTES_PER_ROW[1]);
        let memory = FIXED_BYTES
            + rows * per_row
            + (users + items) as u64 * BYTES_PER_ID
            + Plan::memory(&parts, ratings.as_ref(), size, copies);
        let target = self.request.target.clone();
        Outline {
            task: Task::Recommend,
            is_provisional: false,
            target,
            memory,
            least_memory: memory,
        }
    }
}

fn lacks(field: &str, meaning: &str, request: &Request, description: &Description) -> Problem {
    let names = description.columns.iter().map(|column| &column.name);
    let free = names
        .filter(|&name| ![&request.user, &request.item].iter().any(|it| it.as_ref() == Some(name)));
    let likely = free.filter(|name| is_named_like_user_or_item(name) || is_named_like_id(name));
    let offer = match Vec::from_iter(likely.take(3).map(|name| format!("`{name}`"))) {
        names if names.is_empty() => String::new(),
        names => format!(", such as {}", names.join(" or ")),
    };
    refusal(
        field,
        format!("The task `recommend` needs `{field}`: the column that says {meaning}{offer}."),
    )
}

fn is_too_large(column: &Profile) -> bool {
    column.min.iter().chain(&column.max).any(|end| end.abs() >= LARGEST_NUMBER)
}

/// Refuses a column that was read in a way that may have changed its ids, or joined different ones.
fn check_ids(field: &str, column: &Profile, description: &Description) -> Result<()> {
    let (name, read_as) = (&column.name, &description.read_as);
    let is_merged = |it: &Warning| it.code == "levels_merged" && it.column.as_ref() == Some(name);
    let fault = match column.kind {
        ColumnType::Number if column.unread.is_some_and(|cells| cells > 0) => {
            "numbers, and its other cells became gaps"
        }
        ColumnType::Number if !column.whole || is_too_large(column) => {
            "fractions or very large numbers, which lose digits"
        }
        ColumnType::Number
            if read_as.units.contains_key(name) || read_as.column(name).has_notation() =>
        {
            "amounts, without the letters or signs beside them"
        }
        ColumnType::Datetime => "dates",
        ColumnType::Category if description.warnings.iter().any(is_merged) => {
            "levels, which joined some that differ only in spelling, as `abc` and `ABC` do"
        }
        _ => return Ok(()),
    };
    let option = serde_json::json!({name: {"type": "text"}});
    let detail = format!(
        "The ids in `{name}` were read as {fault}. To keep them as they are written, upload the file \
         with `columns={option}`."
    );
    Err(Problem::new(Code::UnsuitableData, detail).in_field(field).in_column(name))
}

fn named_part(request: &Request) -> Result<Option<Part>> {
    let (part, half_life) = match request.algorithm() {
        AlgorithmName::Factorisation => {
            let params: Factorisation = parse_params(request)?;
            (Part::Factorisation(params.clone()), params.half_life)
        }
        AlgorithmName::ItemSimilarity => {
            let params: ItemSimilarity = parse_params(request)?;
            let of_ease = [
                ("params.lambda", params.lambda.is_some()),
                ("params.items", params.items.is_some()),
            ];
            if let Some((field, _)) =
                of_ease.iter().find(|it| it.1 && params.method() != Similarity::Ease)
            {
                return Err(refusal(field, format!("`{field}` needs the `method` `ease`.")));
            }
            (Part::Similarity(params.clone()), params.half_life)
        }
        AlgorithmName::Popular => {
            parse_params::<Popular>(request).map(|_| (Part::Popular, None))?
        }
        _ => return Ok(None),
    };
    if half_life.is_some() && request.time.is_none() {
        let detail = "`params.half_life` needs `time`, which says what came later.";
        return Err(refusal("params.half_life", detail.to_owned()));
    }
    Ok(Some(part))
}

fn held_share(request: &Request) -> Result<Option<f64>> {
    let Validation { method, fraction, folds, dataset, group_by, order_by } =
        request.validation.clone().unwrap_or_default();
    let unsuited = [
        (
            "validation.folds",
            folds.is_some(),
            "A share of the interactions is held out, and `validation.fraction` sets it.",
        ),
        (
            "validation.group_by",
            group_by.is_some(),
            "Users are judged on their own held-out items.",
        ),
        ("validation.order_by", order_by.is_some(), "Name that column in `time`."),
    ];
    if let Some((field, _, advice)) = unsuited.into_iter().find(|&(_, is_given, _)| is_given) {
        return Err(refusal(
            field,
            format!("`{field}` does not apply to the task `recommend`. {advice}"),
        ));
    }
    require("validation.fraction", fraction, "above 0 and below 1", |share| {
        share > 0.0 && share < 1.0
    })?;
    match (method.unwrap_or(Method::Auto), &dataset, fraction) {
        (Method::Auto | Method::Holdout, None, _) => Ok(Some(fraction.unwrap_or(USUAL_HELD_SHARE))),
        (Method::Auto | Method::Dataset, Some(_), None) => Ok(Some(USUAL_HELD_SHARE)),
        (Method::None, None, None) => Ok(None),
        _ => {
            let detail = "To recommend, `validation` is a `holdout` with its `fraction`, a `dataset`, or `none`.";
            Err(refusal("validation", detail.to_owned()))
        }
    }
}
