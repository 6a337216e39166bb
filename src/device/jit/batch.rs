//! The threads that compile forecast kernels in the background.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::cache::{Binary, KernelCache};
use super::{Compiler, Needs, Source};
use crate::Result;
use crate::host::lock;

/// NVRTC recurses deeply, and expects the stack of a main thread.
const STACK_BYTES: usize = 8 << 20;

/// Holds a source's binary once there is one. It is locked while that is compiled, so that nobody else does it too.
type Slot = Arc<Mutex<Option<Binary>>>;

/// The kernels that are compiled ahead for some forecasts.
pub(super) struct Batch {
    cache: Arc<KernelCache>,
    compiler: Compiler,
    /// No thread starts on a kernel that is only forecast while this many are being compiled.
    max_busy: usize,
    is_abandoned: AtomicBool,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    slots: HashMap<Source, Slot>,
    certain: VecDeque<Source>,
    possible: VecDeque<Source>,
    /// The threads that are compiling, with those that could not wait for their kernel's turn.
    busy: usize,
}

impl Queue {
    fn pop(&mut self) -> Option<(Source, Slot)> {
        let source = self.certain.pop_front().or_else(|| self.possible.pop_front())?;
        let slot = self.slots[&source].clone();
        Some((source, slot))
    }

    /// Takes a source out of the queue, and says whether it was there.
    fn remove(&mut self, source: &Source) -> bool {
        let len = self.certain.len() + self.possible.len();
        self.certain.retain(|queued| queued != source);
        self.possible.retain(|queued| queued != source);
        self.certain.len() + self.possible.len() < len
    }
}

impl Batch {
    pub(super) fn new(cache: Arc<KernelCache>, compiler: Compiler, threads: usize) -> Self {
        Self { cache, compiler, max_busy: threads, is_abandoned: false.into(), queue: Mutex::default() }
    }

    pub(super) fn capability(&self) -> u32 {
        self.compiler.capability
    }

    pub(super) fn has(&self, source: &Source) -> bool {
        lock(&self.queue).slots.contains_key(source)
    }

    /// Queues the sources that are new to the batch.
    pub(super) fn add(self: &Arc<Self>, needs: Needs) {
        let mut guard = lock(&self.queue);
        let Queue { slots, certain, possible, .. } = &mut *guard;
        for (list, sources) in [(certain, needs.certain), (possible, needs.possible)] {
            for source in sources {
                if !slots.contains_key(&source) {
                    slots.insert(source.clone(), Slot::default());
                    list.push_back(source);
                }
            }
        }
        self.start_threads(&mut guard);
    }

    /// The binary of a source that the batch [has](Self::has). If no thread has begun on it, the caller compiles it.
    pub(super) fn fetch(self: &Arc<Self>, source: &Source) -> Result<Binary> {
        let mut queue = lock(&self.queue);
        let slot = queue.slots[source].clone();
        let was_queued = queue.remove(source);
        queue.busy += usize::from(was_queued);
        drop(queue);

        let binary = self.fill(source, &slot, None);
        if was_queued {
            self.finish_one();
        }
        binary
    }

    /// Drops the queue, and has NVRTC give up what it is working on. Nothing waits for that.
    pub(super) fn abandon(&self) {
        self.is_abandoned.store(true, Relaxed);
    }

    fn start_threads(self: &Arc<Self>, queue: &mut Queue) {
        while queue.busy < self.max_busy
            && !self.is_abandoned.load(Relaxed)
            && let Some((source, slot)) = queue.pop()
        {
            let batch = self.clone();
            let compile = move || {
                // Whoever asks for a kernel that failed here compiles it again, and reports the error.
                let _ = batch.fill(&source, &slot, Some(&batch.is_abandoned));
                batch.finish_one();
            };
            let thread = std::thread::Builder::new().name("maskmul-nvrtc".into()).stack_size(STACK_BYTES);
            queue.busy += usize::from(thread.spawn(compile).is_ok());
        }
    }

    fn finish_one(self: &Arc<Self>) {
        let mut queue = lock(&self.queue);
        queue.busy -= 1;
        self.start_threads(&mut queue);
    }

    fn fill(&self, source: &Source, slot: &Slot, is_abandoned: Option<&AtomicBool>) -> Result<Binary> {
        let mut slot = lock(slot);
        if let Some(binary) = &*slot {
            return Ok(binary.clone());
        }
        Ok(slot.insert(self.cache.fetch(source, &self.compiler, is_abandoned)?).clone())
    }
}
