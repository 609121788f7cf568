//go:build kind

package kind_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
)

// openBrowser starts the Chromium or Chrome that is on PATH, without a screen.
func openBrowser(t *testing.T) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 3*time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.Flag("disable-component-update", true), chromedp.WindowSize(1100, 560), chromedp.WSURLReadTimeout(time.Minute))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		cancel()
	})
	return ctx
}

func TestABrowserTypesInTheTerminalAndMovesFiles(t *testing.T) {
	t.Parallel()
	s := warm(t, canary)
	s.Apply(flow.Session("debug"))
	link := s.StartNave("shell", "debug", "--web").AwaitLine("http://")
	page, folder := openBrowser(t), t.TempDir()
	do := func(actions ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		rig.Must(t, chromedp.Do(page, actions...))
	}
	shows := func(selector chromedp.CSS, words ...string) {
		t.Helper()
		rig.Eventually(t, func() error {
			text, err := chromedp.Run(page, chromedp.TextContent(selector))
			return errors.Join(err, rig.Mentions(text, words...))
		})
	}
	// chromedp's SendKeys sends a key's character even if the page has handled the key, which no keyboard does.
	press := func(key input.DispatchKeyEventParams) {
		for _, key.Type = range []input.DispatchKeyEventType{input.DispatchKeyEventTypeKeyDown, input.DispatchKeyEventTypeKeyUp} {
			_, err := chromedp.Call(page, input.DispatchKeyEvent, key)
			rig.Must(t, err)
		}
	}
	enter := func(line string) {
		do(chromedp.Focus(chromedp.CSS(".xterm-helper-textarea")))
		for _, character := range line + "\r" {
			key := kb.Keys[character]
			press(input.DispatchKeyEventParams{Key: key.Key, Code: key.Code, Text: key.Text, WindowsVirtualKeyCode: key.Windows})
		}
	}

	do(chromedp.Navigate(link))
	_, err := chromedp.Call(page, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: folder})
	rig.Must(t, err)
	shows("#state", "Connected")
	shows(".xterm-rows", "#")
	enter("echo answer-$((6 * 7)) | tee /tmp/answer")
	shows(".xterm-rows", "answer-42")

	const marked = "<img src=x>"
	upload := filepath.Join(t.TempDir(), marked)
	rig.Must(t, os.WriteFile(upload, []byte("from-the-browser\n"), 0o600))
	do(chromedp.SetUploadFiles(chromedp.CSS("#files"), []string{upload}))
	shows("#transfer", "Uploaded /tmp/"+marked)
	enter("cat /tmp/*img*")
	shows(".xterm-rows", "from-the-browser")

	do(chromedp.SendKeys(chromedp.CSS("#path"), "/tmp/answer"), chromedp.Click(chromedp.CSS("#download")))
	rig.Eventually(t, func() error {
		content, _ := os.ReadFile(filepath.Join(folder, "answer"))
		return rig.Equal("answer-42\n", string(content))
	})
	screenshot, err := chromedp.Run(page, chromedp.CaptureScreenshot())
	rig.Must(t, err, os.WriteFile(filepath.Join(t.ArtifactDir(), "terminal.png"), screenshot, 0o600))

	enter("yes flood")
	shows(".xterm-rows", "floodfloodflood")
	press(input.DispatchKeyEventParams{Key: "c", Code: "KeyC", WindowsVirtualKeyCode: 'C', Modifiers: 2})
	shows(".xterm-rows", "/ #")

	s.Kubectl("delete", "session", "debug")
	shows("#state", "the Session has ended")
}
