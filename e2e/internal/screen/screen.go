//go:build kind

// Package screen lets a test use a page as a person would, in the Chromium or Chrome that is on PATH.
package screen

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"nave.dev/nave/e2e/internal/rig"
)

// Markup would show an image and run a script, were it taken for HTML. With no slash, it is a valid name for a Role.
const Markup = `<img src=x onerror=alert(1)><b>bold`

// Page is one tab.
type Page struct {
	context.Context
	t testing.TB
}

// Open starts a browser at an address. The test fails if the page throws, or breaks its content security policy.
func Open(t testing.TB, address string) Page {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 8*time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(time.Minute))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		cancel()
		listening.Wait()
	})
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security") {
				t.Errorf("the page's console says: %s", message)
			}
		}
	})
	p := Page{ctx, t}
	p.Do(chromedp.EmulateViewport(1280, 760), chromedp.Navigate(address))
	return p
}

// Do runs actions, which have to succeed.
func (p Page) Do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	rig.Must(p.t, chromedp.Do(p, actions...))
}

// Read returns the value of an expression in the page.
func Read[T any](p Page, expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p, chromedp.Evaluate[T](expression))
	rig.Must(p.t, err)
	return value
}

// text returns what the page shows, for an error. It must not fail the test: while a page loads or redirects, it has no body.
func (p Page) text() string {
	text, err := chromedp.Run(p, chromedp.Evaluate[string]("document.body.innerText"))
	if err != nil {
		return err.Error()
	}
	return text
}

// Shows waits until what a selector finds has the words, in its text or as its label.
func (p Page) Shows(selector string, words ...string) {
	p.t.Helper()
	const read = `[...document.querySelectorAll(%q)].map((found) => (found.ariaLabel ?? "") + found.textContent)`
	rig.Eventually(p.t, func() error {
		texts, err := chromedp.Run(p, chromedp.Evaluate[[]string](fmt.Sprintf(read, selector)))
		if err == nil && len(texts) == 0 {
			return fmt.Errorf("want %s in:\n%s", selector, p.text())
		}
		return errors.Join(err, rig.Mentions(strings.Join(texts, "\n"), words...))
	})
}

// Count returns how many elements a selector finds.
func (p Page) Count(selector string) int {
	p.t.Helper()
	return Read[int](p, fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

// Lacks waits until a selector finds nothing.
func (p Page) Lacks(selector string) {
	p.t.Helper()
	rig.Eventually(p.t, func() error { return rig.Expect(p.Count(selector) == 0, "want no %s", selector) })
}

// ShowsAsText waits until what a selector finds has Markup in its text, and fails if any of that became an element.
func (p Page) ShowsAsText(selector string) {
	p.t.Helper()
	p.Shows(selector, Markup)
	rig.Must(p.t, rig.Equal(0, p.Count("main img, main b")))
}

// Use waits for a control that is enabled, and presses Enter on it. Unlike a click, that cannot miss what has just moved.
func (p Page) Use(selector string) {
	p.t.Helper()
	const focus = `((found) => (found?.focus(), found !== null && found === document.activeElement && found.ariaDisabled !== "true"))(document.querySelector(%q))`
	rig.Eventually(p.t, func() error {
		return rig.Expect(Read[bool](p, fmt.Sprintf(focus, selector)), "cannot use %s in:\n%s", selector, p.text())
	})
	p.Type("\r")
}

// Barred waits until a control is disabled, with a reason that has the words.
func (p Page) Barred(selector string, words ...string) {
	p.t.Helper()
	p.Shows(selector+"[aria-disabled=true] + [role=tooltip]", words...)
}

// Run runs a statement in the page.
func (p Page) Run(statement string) {
	p.t.Helper()
	p.Do(chromedp.Evaluate[chromedp.Void](statement))
}

// MoveTo sets the browser's time zone, and loads the page again.
func (p Page) MoveTo(zone string) {
	p.t.Helper()
	_, err := chromedp.Call(p, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone})
	rig.Must(p.t, err)
	p.Do(chromedp.Reload())
}

// Type presses a key for each character. chromedp's SendKeys sends a key's character even if the page has handled the
// key, which no keyboard does.
func (p Page) Type(text string) {
	p.t.Helper()
	for _, character := range text {
		key := kb.Keys[character]
		p.Press(input.DispatchKeyEventParams{Key: key.Key, Code: key.Code, Text: key.Text, WindowsVirtualKeyCode: key.Windows})
	}
}

// Press presses one key.
func (p Page) Press(key input.DispatchKeyEventParams) {
	p.t.Helper()
	for _, key.Type = range []input.DispatchKeyEventType{input.DispatchKeyEventTypeKeyDown, input.DispatchKeyEventTypeKeyUp} {
		_, err := chromedp.Call(p, input.DispatchKeyEvent, key)
		rig.Must(p.t, err)
	}
}

// Tab waits for another tab whose address has the words.
func (p Page) Tab(words ...string) Page {
	p.t.Helper()
	var id target.ID
	rig.Eventually(p.t, func() error {
		tabs, err := chromedp.Targets(p)
		for _, tab := range tabs {
			id = tab.TargetID
			if tab.Type == "page" && rig.Mentions(tab.URL, words...) == nil {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("want a tab at %q", words))
	})
	ctx, closeTab := chromedp.NewContext(p, chromedp.WithTargetID(id))
	p.t.Cleanup(closeTab)
	return Page{ctx, p.t}
}

// Prefer sets the system's theme, which is light or dark.
func (p Page) Prefer(theme string) {
	p.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}
	_, err := chromedp.Call(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	rig.Must(p.t, err)
}

// Capture keeps a screenshot in each theme, if `go test` was given -artifacts.
func (p Page) Capture(name string) {
	p.t.Helper()
	if flag.Lookup("test.artifacts").Value.String() != "true" {
		return
	}
	for _, theme := range []string{"dark", "light"} {
		p.Prefer(theme)
		image, err := chromedp.Run(p, chromedp.CaptureScreenshot())
		rig.Must(p.t, err, os.WriteFile(filepath.Join(p.t.ArtifactDir(), name+"-"+theme+".png"), image, 0o600))
	}
}
