//! Spreading a search's trials over a fleet: the job's own side, and a helper's.
//!
//! A trial's outcome depends only on the request and the data, so it does not matter who runs it.

use std::{
    iter,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use rayon::iter::{ParallelBridge, ParallelIterator};
use tokio::{runtime::Handle, sync::mpsc, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{
    JobInputs,
    workers::{HEARTBEAT_EVERY, Workers},
};
use crate::{
    compute::Context,
    problem::{Problem, Result},
    store::{Lease, Project, Store, TrialClaim, Work},
    train::{Fleet, Outcome, PreparedJob, Trial},
};

const POLL_EVERY: Duration = Duration::from_millis(25);

pub(super) struct SharedTrials {
    store: Arc<Store>,
    lease: Lease,
    context: Context,
    runtime: Handle,
}

impl SharedTrials {
    /// Processes on one SQLite file share one machine, and would gain nothing.
    pub fn for_job(store: &Arc<Store>, lease: &Lease, context: &Context) -> Option<Self> {
        let (lease, context, runtime) = (lease.clone(), context.clone(), Handle::current());
        store.is_shared().then(|| Self { store: store.clone(), lease, context, runtime })
    }

    /// Takes the outcomes that helpers have delivered, or waits a moment if there are none.
    async fn collect(&self, outcomes: &mut [Option<Outcome>]) -> Result<()> {
        let delivered = self.store.collect_outcomes(&self.lease).await?;
        if delivered.is_empty() {
            sleep(POLL_EVERY).await;
        }
        for (position, outcome) in delivered {
            outcomes[position] = Some(outcome);
        }
        Ok(())
    }
}

impl Fleet for SharedTrials {
    fn share(
        &self,
        trials: &[Trial],
        side_by_side: bool,
        here: &(dyn Fn(&Trial) -> Result<Outcome> + Sync),
    ) -> Result<Vec<Outcome>> {
        let mut outcomes: Vec<Option<Outcome>> = trials.iter().map(|_| None).collect();
        let mut is_offered =
            self.runtime.block_on(self.store.offer_trials(&self.lease, trials)).is_ok();
        while is_offered && outcomes.iter().any(Option::is_none) {
            self.context.check()?;
            let failed = AtomicBool::new(false);
            let positions = iter::from_fn(|| {
                let taken = self.runtime.block_on(self.store.take_back_trial(&self.lease));
                taken.inspect_err(|_| failed.store(true, Ordering::Relaxed)).ok().flatten()
            });
            let run = |position: usize| Ok((position, here(&trials[position])?));
            let done: Result<Vec<_>> = if side_by_side {
                positions.fuse().par_bridge().map(run).collect()
            } else {
                positions.map(run).collect()
            };
            for (position, outcome) in done? {
                outcomes[position] = Some(outcome);
            }
            is_offered = !failed.into_inner()
                && outcomes.iter().any(Option::is_none)
                && self.runtime.block_on(self.collect(&mut outcomes)).is_ok();
        }
        // If the database went away, the rest is done here.
        let finish =
            |(outcome, trial): (Option<Outcome>, _)| outcome.map_or_else(|| here(trial), Ok);
        outcomes.into_iter().zip(trials).map(finish).collect()
    }
}

/// Runs `first`, and then more trials of the same job for as long as there are any.
pub(super) async fn help(workers: Arc<Workers>, first: TrialClaim, stop: CancellationToken) {
    let (store, context) = (&workers.store, Context::new(0).quiet());
    let (project, job) = (first.project.clone(), first.job.clone());
    let (trials, inbox) = mpsc::channel(1);
    let (outbox, mut outcomes) = mpsc::channel(1);
    let fetch_and_deliver = async {
        let mut next = Some(first);
        while let Some(claim) = next.take() {
            let _ = trials.send(claim.trial.clone()).await;
            let outcome = tokio::select! {
                outcome = outcomes.recv() => outcome,
                () = keep_trial(store, &claim) => None,
                () = stop.cancelled() => None,
            };
            if store.return_trial(&claim, outcome.as_ref()).await.is_ok() && outcome.is_some() {
                tracing::info!(job, "ran a trial for another worker");
                next = store.claim_trial(Some(&job)).await.ok().flatten();
            }
        }
        context.monitor().cancel();
        stop.cancel();
        drop(trials);
    };
    let (ran, ()) = tokio::join!(
        run_trials(&workers, &project, &job, inbox, outbox, &context, &stop),
        fetch_and_deliver
    );
    if let Err(problem) = ran {
        tracing::debug!(job, code = ?problem.code, "a trial was left to the job's own worker");
    }
}

/// One runner serves all the trials, since preparing it costs passes over the table.
async fn run_trials(
    workers: &Workers,
    project: &Project,
    job: &str,
    mut inbox: mpsc::Receiver<Trial>,
    outbox: mpsc::Sender<Outcome>,
    context: &Context,
    stop: &CancellationToken,
) -> Result<()> {
    let prepare = async {
        let Work::Train(request) = project.job(job).await?.request else {
            return Err(Problem::internal("Only training has trials."));
        };
        let inputs = Arc::new(JobInputs::open(project, &request).await?);
        Result::<_>::Ok((workers.admit(&inputs, context).await?, inputs))
    };
    let Some(((_memory, context), inputs)) = stop.run_until_cancelled(prepare).await.transpose()?
    else {
        return Ok(());
    };
    let run = move || {
        let prepared = PreparedJob::new(inputs.view(), &context)?;
        while let Some(trial) = inbox.blocking_recv() {
            // Nobody listens if the trial was withdrawn meanwhile.
            let _ = outbox.blocking_send(trial.run(&prepared, &context)?);
        }
        Ok(())
    };
    workers.threads.run(run).await
}

/// Returns when the trial is no longer wanted.
async fn keep_trial(store: &Store, claim: &TrialClaim) {
    loop {
        sleep(HEARTBEAT_EVERY).await;
        if store.renew_trial(claim).await == Ok(false) {
            return;
        }
    }
}
