package check

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"agentwatch/rules"
)

const harmless = `{"kind":"command","input":"ls"}`

func newChecker(t *testing.T) *Checker {
	t.Helper()
	judge, err := rules.New(rules.Places{Home: "/home/dev", Workspaces: []string{"/home/dev/proj"}}, rules.Policy{})
	if err != nil {
		t.Fatal(err)
	}
	return &Checker{Judge: judge, Cwd: "/home/dev/proj", Home: "/home/dev"}
}

func TestBatchAsSavedOnWindows(t *testing.T) {
	var out strings.Builder
	err := newChecker(t).Batch(strings.NewReader("\uFEFF"+harmless+"\r\n\r\n"+harmless), &out)
	if err != nil || strings.Count(out.String(), `"allow"`) != 2 || strings.Count(out.String(), "\n") != 2 {
		t.Errorf("got %s, %v", &out, err)
	}
}

func TestBatchGoesOnAfterAnOverlongLine(t *testing.T) {
	var out strings.Builder
	err := newChecker(t).Batch(strings.NewReader(harmless+strings.Repeat(" ", maxLineBytes)+"x\n"+harmless), &out)
	first, second, _ := strings.Cut(out.String(), "\n")
	if err == nil || !strings.Contains(first, `"block"`) || !strings.Contains(first, "limit of 32 MiB") || !strings.Contains(second, `"allow"`) {
		t.Errorf("got %s, %v", &out, err)
	}
}

func TestBatchAnswersBeforeTheNextQuestion(t *testing.T) {
	in, questions := io.Pipe()
	answers, out := io.Pipe()
	defer questions.Close()
	checker := newChecker(t)
	go func() { out.CloseWithError(checker.Batch(in, out)) }()
	if _, err := io.WriteString(questions, harmless+"\n"); err != nil {
		t.Fatal(err)
	}
	if answer, err := bufio.NewReader(answers).ReadString('\n'); err != nil || !strings.Contains(answer, `"allow"`) {
		t.Errorf("got %q, %v", answer, err)
	}
}
