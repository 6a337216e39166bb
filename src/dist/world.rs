//! The ranks of a job, and the only place that calls MPI.
//!
//! Every exchange begins with a meeting of all the ranks. One that has failed, or is leaving, goes to a meeting and
//! says so, which is why no rank ever waits for a message that will not come.

use std::cell::{Cell, OnceCell};
use std::fmt::{self, Debug};

use bytemuck::Pod;
use mpi::environment::Universe;
use mpi::request::WaitGuard;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Root, Source};

use super::cores;
use crate::{Error, Result, host};

/// MPI counts in 31 bits, so a longer array goes as several messages.
const MESSAGE_BYTES: usize = 1 << 30;

/// This process's place in an MPI job. Dropping it ends MPI, once the other ranks have dropped theirs.
pub struct World {
    ranks: SimpleCommunicator,
    /// This rank's number among those on its machine.
    local_rank: usize,
    threads: usize,
    sent: Cell<u64>,
    /// The first rank that failed, and its message.
    failure: OnceCell<(usize, String)>,
    _mpi: Universe,
}

impl World {
    /// Starts MPI, which a process can do only once. Without `mpirun`, the job has one rank.
    ///
    /// Open MPI binds each rank of a job of one or two to a single core. Unless a binding or a mapping was asked for,
    /// this undoes that for the calling thread and those that it starts later. So call it before making an engine.
    pub fn start() -> Result<Self> {
        cores::undo_default_binding();
        let started = mpi::initialize_with_threading(mpi::Threading::Funneled);
        let (mpi, _) = started.ok_or_else(|| Error::Invalid("MPI has already been started in this process".into()))?;
        let ranks = mpi.world();
        let machine = ranks.split_shared(0);
        let allowed = cores::allowed();
        let mut allowed_to_each = vec![0_u8; allowed.len() * machine.size() as usize];
        machine.all_gather_into(&allowed[..], &mut allowed_to_each[..]);
        Ok(Self {
            ranks,
            local_rank: machine.rank() as usize,
            threads: cores::share(&allowed, &allowed_to_each),
            sent: Cell::new(0),
            failure: OnceCell::new(),
            _mpi: mpi,
        })
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.ranks.rank() as usize
    }

    /// The number of ranks.
    pub fn ranks(&self) -> usize {
        self.ranks.size() as usize
    }

    /// This process's number among the ranks on its machine, for
    /// [`EngineBuilder::gpu_in_turn`](crate::EngineBuilder::gpu_in_turn).
    pub fn local_rank(&self) -> usize {
        self.local_rank
    }

    /// This rank's share of the cores that it may use: they are divided among the ranks that may use them too.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// The bytes that this rank has sent to others.
    pub fn bytes_sent(&self) -> u64 {
        self.sent.get()
    }

    /// Runs `work`, and waits until every rank has. If it fails on any, the job is over and every rank gets an error:
    /// its own if all failed, and otherwise [`Error::Rank`].
    pub fn together<Out>(&self, work: impl FnOnce() -> Result<Out>) -> Result<Out> {
        match work() {
            Ok(out) => self.meet(0).map(|_| out),
            Err(own) if self.failure.get().is_some() => Err(own),
            Err(own) => Err(self.attend(0, Some(&own.to_string())).err().unwrap_or(own)),
        }
    }

    /// Every rank's items, in order of rank.
    pub fn all_gather<T: Pod>(&self, items: &[T]) -> Result<Vec<Vec<T>>> {
        self.together(|| {
            let lists = self.meet(items.len() as u64)?.into_iter().map(|len| host::zeroed::<T>(len as usize));
            let mut lists = lists.collect::<Result<Vec<_>>>()?;
            let outgoing = (0..self.ranks()).map(|rank| (rank, bytemuck::cast_slice(items)));
            self.swap(outgoing, lists.iter_mut().map(|list| bytemuck::cast_slice_mut(list)).enumerate())?;
            Ok(lists)
        })
    }

    /// Sends and receives arrays, each with its other rank. Between two ranks, their order and lengths must agree.
    pub(super) fn swap<'a>(
        &self,
        outgoing: impl Iterator<Item = (usize, &'a [u8])>,
        incoming: impl Iterator<Item = (usize, &'a mut [u8])>,
    ) -> Result<()> {
        self.meet(0)?;
        mpi::request::scope(|scope| {
            // Each guard waits for its message when it is dropped, at the end of this scope.
            let mut requests = Vec::new();
            for (rank, bytes) in incoming {
                let source = self.ranks.process_at_rank(rank as i32);
                for message in bytes.chunks_mut(MESSAGE_BYTES) {
                    requests.push(WaitGuard::from(source.immediate_receive_into(scope, message)));
                }
            }
            for (rank, bytes) in outgoing {
                let target = self.ranks.process_at_rank(rank as i32);
                for message in bytes.chunks(MESSAGE_BYTES) {
                    requests.push(WaitGuard::from(target.immediate_send(scope, message)));
                }
                if rank != self.rank() {
                    self.sent.set(self.sent.get() + bytes.len() as u64);
                }
            }
        });
        Ok(())
    }

    /// Waits for every rank, and returns the word that each brought. Fails if any rank has failed.
    fn meet(&self, word: u64) -> Result<Vec<u64>> {
        match self.failure.get() {
            Some((rank, cause)) => Err(Error::Rank { rank: *rank, cause: cause.clone() }),
            None => self.attend(word, None),
        }
    }

    /// Goes to a meeting with a word, and with this rank's failure if it has one. If any rank has failed, every rank
    /// keeps the message of the first. That is returned as an error unless all have failed, and so have their own.
    fn attend(&self, word: u64, failure: Option<&str>) -> Result<Vec<u64>> {
        // Each rank sends its word, and then zero or one more than the length of its message.
        let own = [word, failure.map_or(0, |cause| 1 + cause.len() as u64)];
        let mut said = vec![0; 2 * self.ranks()];
        self.ranks.all_gather_into(&own[..], &mut said[..]);
        let words: Vec<u64> = said.chunks(2).map(|pair| pair[0]).collect();
        let lengths: Vec<u64> = said.chunks(2).map(|pair| pair[1]).collect();
        let Some(rank) = lengths.iter().position(|&length| length > 0) else { return Ok(words) };
        let mut message = failure.unwrap_or_default().as_bytes().to_vec();
        message.resize(lengths[rank] as usize - 1, 0);
        self.ranks.process_at_rank(rank as i32).broadcast_into(&mut message[..]);
        self.failure.get_or_init(|| (rank, String::from_utf8_lossy(&message).into()));
        if lengths.contains(&0) { self.meet(word) } else { Ok(words) }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.ranks.abort(101);
        }
        let _ = self.together(|| Err::<(), _>(Error::Invalid("it left the job before the others".into())));
    }
}

impl Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "World(rank {} of {})", self.rank(), self.ranks())
    }
}
