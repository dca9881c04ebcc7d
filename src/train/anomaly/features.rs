//! What is measured of a row, and what is usual for each measure.

use rayon::prelude::*;

use crate::{
    compute::{Context, Rows},
    features::{
        Category, Columns, Encoded, Encoding, Expression, Features, Frame, Layout, LevelCounts,
        MOST_FORMULAS, Number, Part, Recipe, Response, SECONDS_PER_DAY, Scaling, Source, Step,
        WordRarity,
    },
    learn::{
        Block, Blocks, Term, TermKind,
        anomaly::{Axis, LevelRanges, Space},
    },
    problem::Result,
    table::{ColumnType, ReadAs},
    train::examples::Examples,
};

/// The most that the model's format has codes for. Rarer levels share one.
const MOST_LEVELS: usize = 250;

/// Returns the features, their space, and the `sample` of the `rows` in those features.
pub fn fit(
    examples: &Examples,
    (columns, read_as): (&Columns, &ReadAs),
    (rows, sample): (&Rows<'_>, &[u32]),
    context: &Context,
) -> Result<(Features, Space, Block)> {
    let Examples { frame, labels, .. } = examples;
    let is_measure = |input: &usize| {
        matches!(columns.inputs[*input].kind, ColumnType::Number | ColumnType::Datetime)
    };
    let measured = Columns {
        inputs: columns.inputs.clone(),
        used: columns.used.iter().copied().filter(is_measure).collect(),
        derived: [columns.derived.clone(), durations(frame, columns, read_as, sample)].concat(),
    };
    let recipe = Recipe {
        encoding: Encoding::Tree,
        degree: 1,
        scaling: Scaling::None,
        centred: false,
        flags_as_levels: false,
        knots: 0,
        generates: false,
    };
    let measures =
        Features::fit((frame, labels, Response::Same), &measured, recipe, rows, context)?;
    let term = |input: usize, kind| {
        let column = columns.inputs[input].name.clone();
        Term { name: column.clone(), column, kind, centre: 0.0, scale: 1.0, direction: None }
    };

    let mut features = Features::default();
    let mut leveled =
        Vec::from_iter(columns.of_type(ColumnType::Category).map(|input| (input, None)));
    for (number, term) in measures.numbers.into_iter().zip(measures.terms) {
        match number.source {
            // No day of the month is stranger than another.
            Source::Time(_, Part::Day) => {}
            Source::Time(input, part) if part != Part::Days => leveled.push((input, Some(part))),
            _ => {
                features.numbers.push(number);
                features.terms.push(term);
            }
        }
    }
    for input in columns.of_type(ColumnType::Text) {
        let source = Source::Words(WordRarity::fit(frame, input, sample));
        features.numbers.push(Number { source, fill: None });
        features.terms.push(term(input, TermKind::Number));
    }
    let fit_levels = |source| levels(examples, source, rows, context);
    let fitted: Vec<(Category, Axis)> =
        leveled.into_par_iter().map(fit_levels).collect::<Result<_>>()?;
    let (categories, level_axes): (Vec<_>, Vec<_>) = fitted.into_iter().unzip();
    let term_of = |own: &Category| term(own.input, TermKind::Codes(own.slots() as u32));
    features.terms.extend(categories.iter().map(term_of));
    (features.categories, features.typical) = (categories, vec![0.0; features.terms.len()]);

    let block = Encoded::new(&features, frame).block(&Rows::Picked(sample));
    let values = |feature: usize| &block.column(feature)[..block.rows()];
    let of_number = |feature: usize| {
        let source = &features.numbers[feature].source;
        let (values, all) = (values(feature), source.moments(frame, rows, labels, context)?);
        Ok(match source {
            Source::Time(..) => Axis::date(values, &all),
            Source::Words(_) => Axis::words(values, &all),
            Source::Input(_) | Source::Formula(_) => Axis::number(values, &all),
        })
    };
    let mut axes: Vec<Axis> =
        (0..features.numbers.len()).into_par_iter().map(of_number).collect::<Result<_>>()?;
    axes.extend(level_axes);
    // A month's range would not hold in the next year, so the parts of times are left out.
    let categories = (features.numbers.len()..).zip(&features.categories);
    let plain = Vec::from_iter(categories.filter(|(_, it)| it.part.is_none()).map(|(at, _)| at));
    let mut by_level = LevelRanges::fit(&block, &axes, &plain);
    by_level.retain(|own| !matches!(features.numbers[own.number].source, Source::Words(_)));
    Ok((features, Space::new(rows.len(), axes, by_level), block))
}

fn levels(
    Examples { frame, labels, .. }: &Examples,
    (input, part): (usize, Option<Part>),
    rows: &Rows<'_>,
    context: &Context,
) -> Result<(Category, Axis)> {
    let counts = LevelCounts::new(frame, (input, part), rows);
    let mut category = counts.keep(1, MOST_LEVELS, Layout::Codes);
    // Without a slot of their own, the gaps of a time would count as an hour that was never seen.
    if part.is_some() {
        let gaps = Source::Input(input).moments(frame, rows, labels, context)?.gaps as f64
            / rows.len() as f64;
        if gaps > 0.0 {
            category.gap = Some(category.slots() as u32);
            category.shares.iter_mut().for_each(|share| *share *= 1.0 - gaps);
            category.shares.push(gaps);
        }
    }
    let pool = category
        .unlisted_slot()
        .map(|slot| (slot as usize, counts.levels() - category.levels.len()));
    let axis = Axis::levels(&category.shares, pool, rows.len());
    Ok((category, axis))
}

/// The days between neighbouring date columns that move together, such as an order's and its
/// delivery's. Each date may be ordinary where the time between them is not.
fn durations(
    frame: &Frame<'_>,
    columns: &Columns,
    read_as: &ReadAs,
    sample: &[u32],
) -> Vec<(String, Expression)> {
    let quartile_range = |value: &dyn Fn(usize) -> f64| {
        let mut values =
            Vec::from_iter(sample.iter().map(|&row| value(row as usize)).filter(|x| !x.is_nan()));
        values.sort_unstable_by(f64::total_cmp);
        Some(values.get(values.len() * 3 / 4)? - values.get(values.len() / 4)?)
    };
    let duration = |pair: &[usize]| {
        let [from, to] = [pair[0], pair[1]].map(|input| frame.numbers(input));
        let [first, second] = [pair[0], pair[1]].map(|input| &*columns.inputs[input].name);
        read_as.check_one_clock([first, second].into_iter()).ok()?;
        let own = quartile_range(&|row| from.get(row))?.min(quartile_range(&|row| to.get(row))?);
        (quartile_range(&|row| to.get(row) - from.get(row))? < own / 2.0).then_some(())?;
        let steps = [Step::Input(pair[1]), Step::Input(pair[0]), Step::Subtract];
        let steps = [&steps[..], &[Step::Constant(SECONDS_PER_DAY), Step::Divide]].concat();
        Some((format!("days from {first} to {second}"), Expression(steps)))
    };
    let dates = Vec::from_iter(columns.of_type(ColumnType::Datetime));
    let room = MOST_FORMULAS - columns.derived.len();
    dates.windows(2).filter_map(duration).take(room).collect()
}
