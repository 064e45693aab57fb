package console

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/parkinglot-dev/parkinglot/pkg/api"
	"github.com/parkinglot-dev/parkinglot/pkg/lot"
	"github.com/parkinglot-dev/parkinglot/services/persister/internal/console/view"
	"github.com/parkinglot-dev/parkinglot/services/persister/internal/web"
)

// visit is one request of a browser.
type visit struct {
	echo.Context
	ctx    context.Context
	caller lot.Principal // zero before sign-in
	secure bool
}

type handler func(*visit) error

const (
	passCookie   = "parkinglot_pass"
	noticeCookie = "parkinglot_notice"
	callerKey    = "caller"
	// A body of view.MaxText, escaped as forms are, fits.
	maxForm = 4 << 20
)

func (s *console) open(patience time.Duration, handle handler) echo.HandlerFunc {
	return func(c echo.Context) error {
		ctx, cancel := context.WithTimeout(c.Request().Context(), patience)
		defer cancel()
		return handle(&visit{Context: c, ctx: ctx, secure: c.Scheme() == "https" || strings.HasPrefix(s.env.PublicURL, "https:")})
	}
}

func (s *console) signedIn(patience time.Duration, handle handler) echo.HandlerFunc {
	return s.open(patience, func(v *visit) (err error) {
		v.caller, err = s.desk.Holder(v.ctx, v.cookie(passCookie))
		if lot.CodeOf(err) == lot.Unauthenticated {
			next := v.Request().URL.RequestURI()
			if v.Request().Method != http.MethodGet {
				next = v.referrer()
				v.notify(view.Notice{Text: "You had been signed out, so nothing was done.", Bad: true})
			}
			return v.Redirect(http.StatusSeeOther, "/console/sign-in?next="+url.QueryEscape(next))
		}
		if err != nil {
			return err
		}
		v.Set(callerKey, v.caller)
		return handle(v)
	})
}

// withForm reads the form within the memory that large bodies share.
func (s *console) withForm(limit int, handle handler) handler {
	return func(v *visit) error {
		request := v.Request()
		body, release, err := s.bodies.Read(request, "the form", limit)
		defer release()
		if err != nil {
			return err
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		if err := request.ParseMultipartForm(int64(limit)); err != nil && !errors.Is(err, http.ErrNotMultipart) {
			return lot.Errorf(lot.Invalid, "the form cannot be read; load the page again")
		}
		return handle(v)
	}
}

func (v *visit) field(name string) string { return strings.TrimSpace(v.Request().PostForm.Get(name)) }

func (v *visit) cookie(name string) string {
	cookie, err := v.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(cookie.Value)
	return value
}

// keep sets a cookie, or with no value removes it.
func (v *visit) keep(name, value string, life time.Duration) {
	if value == "" {
		life = -time.Second
	}
	v.SetCookie(&http.Cookie{
		Name: name, Value: url.QueryEscape(value), Path: "/console", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: v.secure, SameSite: http.SameSiteLaxMode,
	})
}

// notify leaves a notice for the next page. In the URL, anybody could forge one.
func (v *visit) notify(notice view.Notice) {
	notice.Text = lot.Excerpt(notice.Text, 800)
	v.keep(noticeCookie, string(api.Encode(notice)), time.Minute)
}

// frame returns what surrounds a page, and takes the notice that waits for it.
func (v *visit) frame() view.Frame {
	frame := view.Frame{Caller: v.caller, Query: v.QueryParams()}
	if !v.isPartial() && json.Unmarshal([]byte(v.cookie(noticeCookie)), &frame.Notice) == nil {
		v.keep(noticeCookie, "", 0)
	}
	return frame
}

// isPartial reports whether the page's script asks, to renew a part of it.
func (v *visit) isPartial() bool { return v.Request().Header.Get("Lot-Partial") != "" }

func (v *visit) show(page templ.Component) error { return render(v, http.StatusOK, page) }

func render(c echo.Context, status int, page templ.Component) error {
	c.Response().Header().Set("Content-Type", "text/html; charset=utf-8")
	c.Response().WriteHeader(status)
	return page.Render(c.Request().Context(), c.Response())
}

// showAgain keeps a form's input on the page, beside what is wrong with it.
func (v *visit) showAgain(err error, page func(view.Frame) templ.Component) error {
	if lot.CodeOf(err) == lot.Internal {
		return err
	}
	frame := v.frame()
	frame.Notice = view.Notice{Text: view.Sentence(err.Error()), Bad: true}
	return render(v, web.ProblemOf(err).Status, page(frame))
}

// done goes on to another page with the news, or else back with what went wrong.
func (v *visit) done(err error, news, next string) error {
	notice := view.Notice{Text: news}
	switch lot.CodeOf(err) {
	case lot.Internal:
		return err
	case "":
	default:
		notice, next = view.Notice{Text: view.Sentence(err.Error()), Bad: true}, v.referrer()
	}
	v.notify(notice)
	return v.Redirect(http.StatusSeeOther, next)
}

func (v *visit) referrer() string { return local(v.Request().Referer()) }

// local returns the address as a page of the console, so that no redirect leaves it.
func local(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(parsed.Path, "/console/") || strings.Contains(parsed.Path, "..") {
		return "/console"
	}
	return (&url.URL{Path: parsed.Path, RawQuery: parsed.RawQuery}).String()
}

func (s *console) showProblem(err error, c echo.Context) {
	if c.Response().Committed {
		return
	}
	if errors.Is(err, echo.ErrNotFound) || errors.Is(err, echo.ErrMethodNotAllowed) {
		c.Response().Header().Set("Cache-Control", "no-store")
		err = lot.Errorf(lot.NotFound, "there is no such page")
	}
	problem := web.Report(s.env, c, err)
	web.Discard(c)
	caller, _ := c.Get(callerKey).(lot.Principal)
	_ = render(c, problem.Status, view.Problem(view.Frame{Caller: caller}, problem)) // the browser may be gone
}
