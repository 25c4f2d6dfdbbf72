//! A counter that is the database's own sequence. Others may be using it, so it is only ever read
//! and drawn from.

use seqmark_core::{
    Block, BlockSize, Change, Code, Counter, CounterKind, Drawable, Name, Request, Reservation, Result,
    SURPLUS_DIVISOR, refuse,
};

use crate::{NativeSequence, OpenCounter};

/// The most `nextval`s for one block.
const NATIVE_VALUES_MAX: u64 = 100_000;
/// Tries at getting values that nobody else's come between.
const ATTEMPTS_MAX: usize = 5;

/// The sequence's increment, and the settings that ours must have to match it.
fn settings(open: &mut dyn OpenCounter, counter: &Counter) -> Result<(i64, NativeSequence)> {
    let mut native = open.describe()?;
    let increment = native.options.step.unwrap_or(1);
    if native.options.cycle == Some(true) || (counter.kind.owns_blocks() && increment < 0) {
        refuse!(Invalid, "the counter {counter} must not cycle, and must ascend if its values own blocks");
    }
    if counter.kind.owns_blocks() {
        native.options.step = Some(1);
    }
    Ok((increment, native))
}

/// A change with the native sequence's own start, step and bounds, and that sequence's next value.
pub(super) fn fit(
    open: &mut dyn OpenCounter,
    counter: &Counter,
    name: &Name,
    change: &Change,
) -> Result<(Change, Option<i64>)> {
    let (_, NativeSequence { options: theirs, next }) = settings(open, counter)?;
    let mut change = change.clone();
    if let Change::Create(options) | Change::Alter { options, .. } = &mut change {
        for (ours, theirs) in [
            (&mut options.start, theirs.start),
            (&mut options.step, theirs.step),
            (&mut options.min, theirs.min),
            (&mut options.max, theirs.max),
        ] {
            if std::mem::replace(ours, theirs).is_some_and(|given| Some(given) != theirs) {
                refuse!(
                    Invalid,
                    "the start, step and bounds of {name} are those of its native sequence; change them there"
                );
            }
        }
    }
    Ok((change, next))
}

pub(super) fn reserve(
    open: &mut dyn OpenCounter,
    counter: &Counter,
    mut drawable: Drawable,
    request: &Request,
) -> Result<Reservation> {
    let (name, need) = (&request.name, request.need.get());
    let (increment, NativeSequence { options, next }) = settings(open, counter)?;
    let Some(definition) =
        drawable.record().definition().filter(|definition| Some(definition.step) == options.step)
    else {
        refuse!(Other, "the increment of {counter} has changed; alter {name} to take it up");
    };
    let owned = if counter.kind.owns_blocks() { increment.unsigned_abs() } else { 1 };
    let size = match (request.want, definition.block_size) {
        (None, _) => need,
        (Some(want), BlockSize::Auto) => want.get(),
        (Some(_), BlockSize::Fixed(size)) => size.get(),
    };
    let least = need.div_ceil(owned);
    if least > NATIVE_VALUES_MAX {
        refuse!(
            Invalid,
            "{name} is a native sequence, and gives at most {NATIVE_VALUES_MAX} values at a time"
        );
    }
    // A surplus must not be what runs the sequence out.
    let end = if increment > 0 { options.max } else { options.min }.unwrap_or_default();
    let left = next.map_or(0, |next| (next.abs_diff(end) / increment.unsigned_abs()).saturating_add(1));
    let most = if definition.block_size == BlockSize::Auto { least + left / SURPLUS_DIVISOR } else { left };
    let values = size.div_ceil(owned).min(most).clamp(least, NATIVE_VALUES_MAX);
    for _ in 0..ATTEMPTS_MAX {
        let drawn = open.next_values(values)?;
        if let Some(run) =
            drawn.chunk_by(|a, b| a.checked_add(increment) == Some(*b)).find(|run| run.len() as u64 >= least)
        {
            if counter.kind == CounterKind::NativeBlockEnds {
                // The sequence's first value has no IDs before it.
                let first = run[0].saturating_sub(increment - 1).max(definition.start.min(run[0]));
                let block = Block::new(first, 1, run[run.len() - 1].abs_diff(first).saturating_add(1))?;
                if block.count() < need {
                    continue;
                }
                return drawable.take_native(request, block);
            }
            let within_bounds = (run[0].abs_diff(end) / definition.step.unsigned_abs()).saturating_add(1);
            let block = Block::new(
                run[0],
                definition.step,
                (run.len() as u64).saturating_mul(owned).min(within_bounds),
            )?;
            if block.count() < need {
                refuse!(Exhausted, "{name} has fewer than {need} IDs left");
            }
            return drawable.take_native(request, block);
        }
    }
    Err(Code::Unavailable.error(format!(
        "others keep drawing from {counter}, so {need} evenly spaced IDs cannot be had; ask for fewer"
    )))
}
