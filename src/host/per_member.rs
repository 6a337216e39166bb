//! State for each member of a [`Team`].

use std::sync::Mutex;

use super::{Padded, Team, lock};

/// What each member of a team keeps to itself.
pub(crate) struct PerMember<State>(Vec<Padded<Mutex<State>>>);

impl<State> PerMember<State> {
    pub(crate) fn new(team: &Team<'_>, state: impl Fn() -> State) -> Self {
        Self((0..team.members()).map(|_| Padded(Mutex::new(state()))).collect())
    }

    /// Lends a member its own state, within a step.
    pub(crate) fn with<Out>(&self, member: usize, work: impl FnOnce(&mut State) -> Out) -> Out {
        work(&mut lock(&self.0[member].0))
    }

    /// The states of all the members, for the team's leader to read between steps.
    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut State> {
        self.0.iter_mut().map(|Padded(state)| state.get_mut().unwrap_or_else(|poisoned| poisoned.into_inner()))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}

impl<State> Default for PerMember<State> {
    /// For a team that is not known yet.
    fn default() -> Self {
        Self(Vec::new())
    }
}
