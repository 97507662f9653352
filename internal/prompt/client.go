package prompt

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentwatch/internal/term"
)

// A Client reaches the askers of all running sessions.
type Client struct {
	Dir string // as in Options
}

// Pending returns the questions of all sessions, oldest first. If some sessions
// fail, it returns the error together with the questions of the rest.
func (c Client) Pending() ([]Pending, error) {
	questions, _, err := c.oldest(math.MaxInt32)
	return questions, err
}

// Answer settles a question, and returns the answer as its session records it.
// The way is how the person gave it, such as the name of a command.
func (c Client) Answer(id string, choice Choice, way string) (Answer, error) {
	tag := strings.TrimRight(id, "0123456789")
	if len(tag) != tagLength || strings.Trim(tag, tagLetters) != "" {
		return Answer{}, notWaiting(id)
	}
	answer := Answer{choice, fmt.Sprintf("%s (%s)", person(), way)}
	socket := filepath.Join(socketDir(c.Dir), tag+socketSuffix)
	_, err := exchange(socket, request{Op: opAnswer, ID: id, Choice: choice, By: answer.By}, exchangeTimeout)
	if errors.Is(err, errGone) {
		err = notWaiting(id)
	}
	return answer, err
}

// Attend asks the questions of all sessions on terminal, those of sessions that
// start later too, until ctx is cancelled or the terminal hangs up.
func (c Client) Attend(ctx context.Context, terminal *os.File) error {
	// A process that may not answer learns so at once.
	if _, _, err := c.oldest(0); err != nil {
		return err
	}
	type decision struct {
		id     string
		choice Choice
	}
	decisions := make(chan decision)
	left := make(chan struct{})
	console, err := openConsole(terminal, func(id string, choice Choice) {
		select {
		case decisions <- decision{id, choice}:
		case <-left:
		}
	})
	if err != nil {
		return err
	}
	defer console.close()
	defer close(left)
	console.print([]byte("Waiting for questions. Ctrl-C leaves them unanswered.\n"))

	poll := time.NewTicker(250 * time.Millisecond)
	defer poll.Stop()
	var trouble string
	for !console.tty.hungUp() {
		questions, waiting, err := c.oldest(1)
		if err == nil {
			trouble = ""
		} else if err.Error() != trouble {
			trouble = err.Error()
			console.print([]byte(term.Escape(trouble) + "\n"))
		}
		if len(questions) > 0 {
			console.show(&questions[0], waiting)
		} else {
			console.show(nil, 0)
		}

		select {
		case <-ctx.Done():
			return nil
		case <-poll.C:
		case d := <-decisions:
			if answer, err := c.Answer(d.id, d.choice, "prompt"); err != nil {
				console.conclude(d.id, "not answered: "+err.Error())
			} else {
				console.conclude(d.id, answer.String())
			}
		}
	}
	return nil
}

// oldest returns up to limit questions from each session, and how many wait in all.
func (c Client) oldest(limit int) (questions []Pending, waiting int, err error) {
	paths, err := sockets(socketDir(c.Dir))
	for _, path := range paths {
		rep, failure := exchange(path, request{Op: opList, Limit: limit}, exchangeTimeout)
		if err == nil && !errors.Is(failure, errGone) {
			err = failure
		}
		questions = append(questions, rep.Questions...)
		waiting += rep.Waiting
	}
	slices.SortStableFunc(questions, func(a, b Pending) int { return a.Asked.Compare(b.Asked) })
	return questions, waiting, err
}
