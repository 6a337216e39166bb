//! Keeps the entries of a compressed core that meet a rule.

use super::Cpu;
use super::compact::Alive;
use crate::matrix::{Core, Keep, Pattern, Wanted};
use crate::{Result, burble, host, with_type};

/// `pattern` is that of `core`, and has entries.
pub(crate) fn select(cpu: Cpu, core: &Core, pattern: &Pattern, keep: Keep) -> Result<Core> {
    let (alive, values) = burble::timed("select", pattern.entries(), "entries", || -> Result<_> {
        Ok(match (keep, core.values.each()) {
            (Keep::True, None) => unreachable!("iso values are judged without a kernel"),
            (Keep::True, Some(array)) => {
                (with_type!(array.ty(), T => Alive::where_true(array.host::<T>()?)?), core.without_values().values)
            }
            (Keep::TowardsLonger, _) => (towards_longer(pattern)?, core.values.clone()),
        })
    })?;
    burble::timed("compact", alive.kept(), "entries", || {
        Ok(Core::compressed(core.width, alive.pattern(cpu, pattern, Wanted::Everything)?, alive.values(&values)?))
    })
}

fn towards_longer(pattern: &Pattern) -> Result<Alive> {
    let view = pattern.host()?;
    let lengths = host::tabulate(view.vectors(), |vector| view.range(vector).len() as u32)?;
    let order = |vector: u32| u64::from(lengths[vector as usize]) << 32 | u64::from(vector);
    Alive::new(pattern.entries(), &|start, flags| {
        let mut vectors = Vec::new();
        view.list_vectors(start..start + flags.len(), &mut vectors);
        for (flag, (&from, &to)) in flags.iter_mut().zip(vectors.iter().zip(&view.indices[start..])) {
            *flag = order(from) < order(to);
        }
    })
}
