package login

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/redrive-sqs/redrive"
)

// CallbackPath is where the provider sends the browser back to.
const CallbackPath = "/auth/callback"

const (
	providerTimeout = 20 * time.Second
	attemptLength   = 10 * time.Minute
	// longestReturn keeps the cookie of an attempt within what a browser stores.
	longestReturn = 1500
)

// OIDCConfig names an OpenID Connect provider, and the console as its client.
type OIDCConfig struct {
	Issuer, ClientID, ClientSecret string
	// Scopes are asked for beside openid and email.
	Scopes []string
	// GroupsClaim is the claim of the ID token that lists a person's groups.
	GroupsClaim string
}

type byOIDC struct {
	client      oauth2.Config
	verifier    *oidc.IDTokenVerifier
	groupsClaim string
	members     Members
	site        *url.URL
	attempt     cookie[attempt]
	session     cookie[identity]
}

// attempt ties the provider's answer to the browser that asked.
type attempt struct{ State, Nonce, Verifier, ReturnTo string }

// identity has no role, so that a change of roles holds for those who are signed in.
type identity struct {
	Email  string
	Groups []string
}

func newOIDC(ctx context.Context, c OIDCConfig, members Members, site *url.URL) (Method, error) {
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, &http.Client{Timeout: providerTimeout}), c.Issuer)
	if err != nil {
		return nil, fmt.Errorf("read the settings of --oidc-issuer: %w", err)
	}
	return &byOIDC{
		client: oauth2.Config{
			ClientID: c.ClientID, ClientSecret: c.ClientSecret, Endpoint: provider.Endpoint(),
			RedirectURL: site.String() + CallbackPath, Scopes: append([]string{oidc.ScopeOpenID, "email"}, c.Scopes...),
		},
		verifier: provider.Verifier(&oidc.Config{ClientID: c.ClientID}), groupsClaim: c.GroupsClaim, members: members, site: site,
		attempt: newCookie[attempt]("redrive_attempt", c.ClientSecret, site, attemptLength),
		session: newCookie[identity]("redrive_session", c.ClientSecret, site, sessionLength),
	}, nil
}

func (o *byOIDC) Identify(w http.ResponseWriter, r *http.Request) (Person, error) {
	if r.URL.Path == CallbackPath {
		return Person{}, o.finish(w, r)
	}
	if who, signedIn := o.session.get(r); signedIn {
		return o.members.person(who.Email, who.Groups), nil
	}
	// Only a page can follow the provider's steps. Anything else would spoil the attempt of one that does.
	if kind := r.Header.Get("Sec-Fetch-Dest"); r.Method != http.MethodGet || (kind != "" && kind != "document") {
		return Person{}, &Refusal{"Your login has ended, and nothing was done. Open the console again to sign in."}
	}
	return Person{}, o.begin(w, r)
}

func (o *byOIDC) begin(w http.ResponseWriter, r *http.Request) error {
	a := attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	if asked := r.URL.RequestURI(); len(asked) <= longestReturn {
		a.ReturnTo = asked
	}
	if err := o.attempt.set(w, a); err != nil {
		return &Refusal{"Signing in could not begin: " + err.Error()}
	}
	http.Redirect(w, r, o.client.AuthCodeURL(a.State, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)), http.StatusSeeOther)
	return ErrRedirected
}

func (o *byOIDC) finish(w http.ResponseWriter, r *http.Request) error {
	a, begun := o.attempt.get(r)
	if !begun || r.URL.Query().Get("state") != a.State {
		return &Refusal{"This sign-in was not begun in this browser, or took too long. Open the console again."}
	}
	o.attempt.clear(w)
	who, err := o.redeem(r.Context(), r.URL.Query(), a)
	if err == nil {
		err = o.session.set(w, who)
	}
	if err != nil {
		return &Refusal{"Signing in failed: " + err.Error() + "."}
	}
	return redirectWithin(w, r, a.ReturnTo)
}

func (o *byOIDC) redeem(ctx context.Context, answer url.Values, a attempt) (who identity, err error) {
	if answer.Has("error") {
		return who, fmt.Errorf("the provider answered %.100q", answer.Get("error"))
	}
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	tokens, err := o.client.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(a.Verifier))
	if err != nil {
		// The provider's own words may quote the client's secret.
		return who, errors.New("the provider gave no token; check the client's id and secret, and that the console can reach it")
	}
	signed, _ := tokens.Extra("id_token").(string)
	token, err := o.verifier.Verify(ctx, signed)
	if err != nil {
		return who, err
	} else if token.Nonce != a.Nonce {
		return who, errors.New("the ID token belongs to another sign-in")
	}
	var claims map[string]json.RawMessage
	if err := token.Claims(&claims); err != nil {
		return who, err
	}
	// Some providers write the flag as a string, and some leave it out.
	verified := string(claims["email_verified"])
	if json.Unmarshal(claims["email"], &who.Email) != nil || who.Email == "" || verified == "false" || verified == `"false"` {
		return who, errors.New("the ID token has no verified email address")
	}
	var groups redrive.Strings
	_ = json.Unmarshal(claims[o.groupsClaim], &groups) // Without the claim, the address alone gives a role.
	who.Groups = o.members.named(groups)
	return who, nil
}

func (o *byOIDC) SignOut(w http.ResponseWriter) { o.session.clear(w) }

func (o *byOIDC) Link() string { return o.site.String() + "/" }
