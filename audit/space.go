package audit

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Disk space is allocated ahead of the log's end, where whoever fills the disk
// cannot take it. As that reserve runs down, ever fewer records may use it.
const (
	reserve        = 256 << 10
	floorForSafe   = reserve * 3 / 4 // what a safe record that is no command must leave
	floorForAlerts = 8 << 10         // what all but the last gap and the stop record must leave
	allocationStep = 512 << 10

	// Safe reads are shed once less than this, or a twentieth of a small disk, is free.
	lowWater = 64 << 20

	retryInterval   = 100 * time.Millisecond
	gapInterval     = time.Second
	warningInterval = time.Minute
)

var errNearlyFull = errors.New("the disk is nearly full")

type space struct {
	allocated int64 // the offset up to which a write cannot fail for want of space
	low       bool
	retryAt   time.Time
}

// hasRoom reports whether the buffer, which now ends with r, may be written.
func (w *Writer) hasRoom(r *Record) bool {
	end := w.active.size + int64(len(w.buffer))
	if w.space.low || end+reserve > w.space.allocated {
		commandAtRisk := r.Type == Command && end+floorForAlerts > w.space.allocated
		urgent := r.Type == Session || commandAtRisk
		if urgent || !time.Now().Before(w.space.retryAt) {
			w.allocate(end)
		}
	}
	left := w.space.allocated - end
	switch {
	case !w.space.low || r.Type == Session || w.loss.final:
		return true
	case (r.Type != File && r.Type != Network) || r.Level != Safe:
		return left >= floorForAlerts
	case r.Operation == Read || r.Operation == Lookup:
		return false
	default:
		return left >= floorForSafe
	}
}

// allocate tries to keep the reserve ahead of end, and sees how full the disk is.
func (w *Writer) allocate(end int64) {
	fd, had := int(w.active.file.Fd()), w.space.allocated
	var cause error
	if end+reserve > had {
		cause = w.extend(fd, end+reserve+allocationStep)
	}
	if cause != nil {
		// The last of the disk may still hold commands and alerts.
		for ahead := int64(reserve); ahead >= floorForAlerts; ahead /= 2 {
			if err := w.extend(fd, end+ahead); err == nil {
				break
			}
		}
	}
	if cause == nil && isNearlyFull(fd) {
		cause = errNearlyFull
	}
	w.space.low = cause != nil
	if !w.space.low {
		return
	}
	w.warnOfLoss(cause)
	if w.space.allocated == had {
		w.space.retryAt = time.Now().Add(retryInterval)
	}
}

func isNearlyFull(fd int) bool {
	var disk unix.Statfs_t
	if err := unix.Fstatfs(fd, &disk); err != nil || disk.Bsize <= 0 {
		return false
	}
	return disk.Bavail < min(lowWater/uint64(disk.Bsize), disk.Blocks/20)
}

// extend asks only for whole pages that it lacks: when tmpfs fails, or is
// interrupted, it gives back every unwritten page in the range.
func (w *Writer) extend(fd int, to int64) error {
	page := int64(os.Getpagesize())
	for step := to; w.space.allocated < to; {
		from := max(w.space.allocated, w.active.size)
		next := (min(from+step, to) + page - 1) / page * page
		err := unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, from, next-from)
		switch {
		case errors.Is(err, unix.ENOSPC), errors.Is(err, unix.EDQUOT):
			return err
		case errors.Is(err, unix.EINTR):
			step = (next - from + 1) / 2
		default: // where nothing can be allocated ahead, the write itself will tell
			w.space.allocated = next
		}
	}
	return nil
}

func (w *Writer) freeReserve() {
	if info, err := w.active.file.Stat(); err == nil {
		_ = w.active.file.Truncate(info.Size()) // at worst, some space stays in use
	}
	w.space = space{}
}

// loss counts the records that did not reach the file.
type loss struct {
	total      uint64
	unreported uint64 // events that no gap record accounts for yet
	cause      error
	final      bool // the gap being written may use the last of the reserve
	reportAt   time.Time
	warnAt     time.Time
}

// diskGap is the Detail of the gap records that the Writer itself makes.
const diskGap = "disk"

func (l *loss) pending() bool { return l.unreported > 0 }

func (l *loss) add(r *Record) {
	if r.Operation != Lost || r.Detail != diskGap {
		l.total++
	}
	if r.Operation == Lost {
		l.unreported += max(r.Count, 1)
	} else {
		l.unreported++
	}
}

// reportLossIfDue is reportLoss, at most once in gapInterval.
func (w *Writer) reportLossIfDue() {
	if !time.Now().Before(w.loss.reportAt) {
		w.reportLoss()
	}
}

// reportFinalLoss is reportLoss at the edge of a session, where it may use the last of the reserve.
func (w *Writer) reportFinalLoss() {
	w.loss.final = true
	w.reportLoss()
	w.loss.final = false
}

// reportLoss writes a gap record if one is owed.
func (w *Writer) reportLoss() {
	if !w.loss.pending() {
		return
	}
	gap := Record{
		Type: Gap, Operation: Lost, Level: Warning, Status: Warned,
		Target: fmt.Sprintf("%d records not written: %v", w.loss.unreported, w.loss.cause),
		Reason: w.loss.cause.Error(), Detail: diskGap, Count: w.loss.unreported,
	}
	w.loss.unreported = 0
	w.loss.reportAt = time.Now().Add(gapInterval)
	w.put(&gap)
}

func (w *Writer) warnOfLoss(cause error) {
	worse := errors.Is(w.loss.cause, errNearlyFull) && !errors.Is(cause, errNearlyFull)
	w.loss.cause = cause
	if now := time.Now(); worse || now.After(w.loss.warnAt) {
		w.loss.warnAt = now.Add(warningInterval)
		w.options.Warn(fmt.Errorf("%s is losing records, safe reads first: %w; free some space on its disk",
			w.path(), cause))
	}
}
