package redrive

// State is where a run stands.
type State string

// The states of a run.
const (
	StateRunning State = "running"
	// StatePaused means that nothing is being sent and nothing is hidden.
	StatePaused State = "paused"
	// StateCompleted means that the source showed no more messages in scope.
	StateCompleted State = "completed"
	// StateIncomplete means that some messages were not reached; Note says why.
	StateIncomplete State = "incomplete"
	StateCancelled  State = "cancelled"
	StateFailed     State = "failed"
)

// Ended reports whether the run is over.
func (s State) Ended() bool { return s != "" && s != StateRunning && s != StatePaused }

// Phase is how far a replay has come.
type Phase string

// The phases of a replay.
const (
	PhaseInitializing Phase = "initializing"
	PhaseActive       Phase = "active"
	// PhasePendingComplete means that all is sent and some is not yet consumed.
	PhasePendingComplete Phase = "pending_complete"
	PhaseComplete        Phase = "complete"
	PhaseFailed          Phase = "failed"
)

// Counts say what became of a run's messages.
// Scanned = Redriven + Skipped + Failed, and each message counts once.
type Counts struct {
	Scanned int `json:"scanned"`
	// Redriven messages reached their destination: a queue, a log, or deletion.
	Redriven int `json:"redriven"`
	// Skipped messages were left by a rule.
	Skipped int `json:"skipped"`
	// Failed messages should have gone and could not.
	Failed int `json:"failed"`
	// Planned are the skipped messages that a dry run would send.
	Planned int `json:"planned"`
	// Bypassed are the redriven messages that carry the replay header.
	Bypassed int `json:"bypassed"`
	// Guessed are the redriven and planned messages that named no origin, and
	// whose target is the DLQ's only source queue.
	Guessed int `json:"guessed,omitempty"`
	// Uncertain counts sends whose outcome is unknown, and so bounds the duplicates.
	Uncertain int `json:"uncertain"`
	// NewlyParked are the parked messages that no earlier run had parked.
	NewlyParked int `json:"newly_parked,omitempty"`
	// Expiring are the messages that stay in their queue, and that its retention deletes within two days.
	Expiring int `json:"expiring,omitempty"`
	// Causes counts the skipped and failed messages by cause.
	Causes map[string]int `json:"causes"`
	// Targets counts the redriven and planned messages by destination.
	Targets map[string]int `json:"targets"`
}

// Progress is the answer to [QueryProgress], and a workflow's result.
type Progress struct {
	State State `json:"state"`
	Counts
	// EstimatedTotal is how many messages the run expects to scan.
	EstimatedTotal int `json:"estimated_total"`
	// Rate is the messages sent a second: lately while the run goes on, and on
	// average once it has ended.
	Rate float64 `json:"rate"`
	// Note says why the run waits or stopped, or that its selection matched nothing.
	Note string `json:"note"`

	// HaltedOnBounce means that [Options.HaltOnBounce] ended the run.
	HaltedOnBounce bool `json:"halted_on_bounce,omitempty"`
	// UnmatchedIDs are the requested ids that an ended run did not meet.
	UnmatchedIDs []string `json:"unmatched_ids,omitempty"`
	// Phase is set by a replay.
	Phase Phase `json:"phase,omitempty"`
	// Withdrawal is set by a replay that was cancelled with its messages withdrawn.
	Withdrawal *Withdrawal `json:"withdrawal,omitempty"`
	// Queues has a row for each queue of a sweep that was not empty.
	Queues []QueueProgress `json:"queues,omitempty"`
}

// Withdrawal is what a cancelled replay took back from its target.
type Withdrawal struct {
	Withdrawn int `json:"withdrawn"`
	// Unreached messages were consumed, or out of reach in the target.
	Unreached int `json:"unreached"`
}

// States that only a sweep's queues have.
const (
	// StateWaiting means that the queue's turn has not come.
	StateWaiting State = "waiting"
	// StateBusy means that the queue was passed over because another run works on it.
	StateBusy State = "busy"
)

// QueueProgress is one queue's row in a sweep.
type QueueProgress struct {
	DLQ        string `json:"dlq"`
	WorkflowID string `json:"workflow_id,omitempty"`
	// Step counts from 1 where a [Rule] gives the queue several, each with a row of its own.
	Step  int   `json:"step,omitempty"`
	State State `json:"state"`
	Counts
	Note           string `json:"note"`
	HaltedOnBounce bool   `json:"halted_on_bounce,omitempty"`
}
