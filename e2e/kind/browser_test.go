//go:build kind

package kind_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/e2e/internal/screen"
)

func TestABrowserTypesInTheTerminalAndMovesFiles(t *testing.T) {
	t.Parallel()
	s := warm(t, canary)
	s.Apply(flow.Session("debug"))
	link := s.StartNave("shell", "debug", "--web").AwaitLine("http://")
	page, folder := screen.Open(t, link), t.TempDir()
	enter := func(line string) {
		page.Do(chromedp.Focus(chromedp.CSS(".xterm-helper-textarea")))
		page.Type(line + "\r")
	}

	_, err := chromedp.Call(page, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: folder})
	rig.Must(t, err)
	page.Shows("#state", "Connected")
	page.Shows(".xterm-rows", "#")
	enter("echo answer-$((6 * 7)) | tee /tmp/answer")
	page.Shows(".xterm-rows", "answer-42")

	const marked = "<img src=x>"
	upload := filepath.Join(t.TempDir(), marked)
	// A small file would mostly arrive whole even if the container runtime ended the input early.
	rig.Must(t, os.WriteFile(upload, []byte(strings.Repeat("padding\n", 1<<20)+"from-the-browser\n"), 0o600))
	page.Do(chromedp.SetUploadFiles(chromedp.CSS("#files"), []string{upload}))
	page.Shows("#transfer", "Uploaded /tmp/"+marked)
	enter("tail -n 1 /tmp/*img*")
	page.Shows(".xterm-rows", "from-the-browser")

	page.Do(chromedp.SendKeys(chromedp.CSS("#path"), "/tmp/answer"), chromedp.Click(chromedp.CSS("#download")))
	rig.Eventually(t, func() error {
		content, _ := os.ReadFile(filepath.Join(folder, "answer"))
		return rig.Equal("answer-42\n", string(content))
	})
	page.Capture("terminal")

	enter("yes flood")
	page.Shows(".xterm-rows", "floodfloodflood")
	page.Press(input.DispatchKeyEventParams{Key: "c", Code: "KeyC", WindowsVirtualKeyCode: 'C', Modifiers: 2})
	page.Shows(".xterm-rows", "/ #")

	s.Kubectl("delete", "session", "debug")
	page.Shows("#state", "the Session has ended")
}
