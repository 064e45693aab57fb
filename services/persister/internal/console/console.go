// Package console serves the pages on which people watch the lot and fix what failed.
// Like the API it only calls the desk, which checks every role.
package console

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/parkinglot-dev/parkinglot/pkg/lot"
	"github.com/parkinglot-dev/parkinglot/pkg/service"
	"github.com/parkinglot-dev/parkinglot/services/persister/internal/console/view"
	"github.com/parkinglot-dev/parkinglot/services/persister/internal/desk"
	"github.com/parkinglot-dev/parkinglot/services/persister/internal/sso"
	"github.com/parkinglot-dev/parkinglot/services/persister/internal/web"
)

type console struct {
	env    *service.Env
	desk   *desk.Desk
	bodies web.Bodies
	sso    *sso.Provider // nil without single sign-on
}

// New returns the handler of /console.
func New(env *service.Env, office *desk.Desk, bodies web.Bodies) (http.Handler, error) {
	provider, err := sso.New(env.OIDC, env.PublicURL, "/console/sso/callback")
	s := &console{env: env, desk: office, bodies: bodies, sso: provider}
	e := echo.New()
	e.HTTPErrorHandler = s.showProblem
	e.Use(guard)
	e.GET("/", func(c echo.Context) error { return c.Redirect(http.StatusFound, "/console") })
	e.GET(view.AssetPath+":name", serveAsset)
	e.GET("/console/sign-in", s.open(web.UsualTimeout, s.signInPage))
	e.POST("/console/sign-in", s.open(web.UsualTimeout, s.signIn))
	e.GET("/console/enter/:token", s.open(web.UsualTimeout, s.enter))
	e.GET("/console/sso", s.open(web.UsualTimeout, s.beginSSO))
	e.GET("/console/sso/callback", s.open(web.UsualTimeout, s.finishSSO))
	e.POST("/console/sign-out", s.open(web.UsualTimeout, s.signOut))

	// Every other route is added here, so none is open without a pass.
	get := func(path string, show handler) { e.GET("/console"+path, s.signedIn(web.UsualTimeout, show)) }
	getSlowly := func(path string, show handler) { e.GET("/console"+path, s.signedIn(web.LongTimeout, show)) }
	post := func(path string, do handler) {
		e.POST("/console"+path, s.signedIn(web.LongTimeout, s.withForm(maxForm, do)))
	}
	get("", home)
	get("/", home)
	get("/overview", s.overview)
	get("/destinations/:name", s.destination)
	post("/destinations/:name/:control", s.steer)
	get("/requests", s.requests)
	get("/requests/:id", s.request)
	get("/requests/:id/body", s.downloadBody)
	get("/requests/:id/response", s.downloadResponse)
	get("/requests/:id/edit", s.editor)
	post("/requests/:id/edit", s.edit)
	post("/requests/:id/:action", s.act)
	get("/inbox", s.inbox)
	getSlowly("/bulk/:action", s.countBulk)
	post("/bulk/:action", s.bulk)
	getSlowly("/failures.csv", s.exportFailures)
	get("/corrections", corrections)
	e.POST("/console/corrections", s.signedIn(web.LongTimeout, s.withForm(desk.MaxCorrections+maxForm, s.correct)))
	get("/settings", s.destinations)
	get("/settings/edit", s.settings)
	post("/settings/edit", s.saveSettings)
	post("/settings/delete", s.deleteDestination)
	get("/keys", s.keys)
	post("/keys", s.createKey)
	post("/keys/revoke", s.revokeKey)
	get("/audit", s.audit)
	return e, err
}

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

var sameOrigin = http.NewCrossOriginProtection()

func guard(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if sameOrigin.Check(c.Request()) != nil {
			return lot.Errorf(lot.Forbidden, "this form was sent from another site, so nothing was done")
		}
		return next(c)
	}
}

func serveAsset(c echo.Context) error {
	c.Response().Header().Set("Cache-Control", "public, max-age=31536000, immutable") // the path holds a digest
	return echo.StaticFileHandler("assets/"+c.Param("name"), view.Assets)(c)
}

func home(v *visit) error {
	return v.Redirect(http.StatusFound, view.Frame{Caller: v.caller}.Links()[0].Path)
}
