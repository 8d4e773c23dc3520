# Writes reference.json, the results from R that the tests compare against.
#
#   apt-get install r-base-core r-cran-{brglm2,car,e1071,jsonlite,mass,nnet,sandwich}
#   cd tests/reference && Rscript reference.R
#
# The tests read the same tables from the rdatasets package. endometrial.csv is from Heinze and
# Schemper (2002), as distributed in brglm2.

suppressMessages(for (p in c("MASS", "brglm2", "car", "e1071", "nnet", "sandwich", "splines")) {
  library(p, character.only = TRUE)
})
invisible(Sys.setlocale("LC_COLLATE", "C"))
tight <- glm.control(epsilon = 1e-15, maxit = 200)

# Levels in sorted order, as they are when a table is read from a file.
table_of <- function(package, name) {
  found <- new.env()
  data(list = name, package = package, envir = found)
  data.frame(lapply(found[[name]], function(x) if (is.factor(x)) factor(as.character(x)) else x))
}
some_rows <- function(n) unique(round(seq(1, n, length.out = 25)))
by_name <- function(values) as.list(values)
logistic <- function(formula, table, ...) {
  # Fitted twice, because glm's standard errors come from the step before its last.
  first <- do.call(glm, list(formula, binomial, table, control = tight, ...))
  do.call(glm, list(formula, binomial, table, start = coef(first), control = tight, ...))
}

# confint() interpolates a coarse grid. These limits are roots of the profile itself.
exact_profile <- function(fit) {
  x <- model.matrix(fit)
  limit <- function(j, side) {
    rise <- function(b) {
      glm.fit(x[, -j], fit$y, offset = b * x[, j], family = binomial(), control = tight)$deviance -
        deviance(fit) - qchisq(0.95, 1)
    }
    reach <- side * 4 * sqrt(vcov(fit)[j, j])
    uniroot(rise, sort(coef(fit)[j] + c(0, reach)), tol = 1e-12 * abs(reach))$root
  }
  lapply(c(lower = -1, upper = 1), function(side) {
    by_name(setNames(sapply(seq_len(ncol(x)), limit, side), colnames(x)))
  })
}

glm_case <- function(package, name, formula, ours, cluster) {
  table <- table_of(package, name)
  fit <- logistic(formula, table)
  rows <- some_rows(nrow(table))
  link <- predict(fit, table[rows, ], se.fit = TRUE)
  limits <- suppressMessages(confint(fit))
  dropped <- drop1(fit, test = "LRT")[-1, ]
  type2 <- Anova(fit, type = 2)
  inflation <- suppressMessages(as.matrix(vif(fit)))
  list(
    package = package, name = name, formula = ours, cluster = cluster, rows = rows - 1,
    estimate = by_name(coef(fit)), std_error = by_name(sqrt(diag(vcov(fit)))),
    p_value = by_name(coef(summary(fit))[, 4]),
    deviance = deviance(fit), null_deviance = fit$null.deviance, aic = AIC(fit), bic = BIC(fit),
    confint = list(lower = by_name(limits[, 1]), upper = by_name(limits[, 2])),
    profile = exact_profile(fit),
    drop1 = list(df = dropped$Df, statistic = dropped$LRT, p_value = dropped$`Pr(>Chi)`),
    type2 = list(df = type2$Df, statistic = type2$`LR Chisq`),
    robust = by_name(sqrt(diag(vcovHC(fit, type = "HC0")))),
    clustered = by_name(sqrt(diag(vcovCL(fit, cluster = table[[cluster]], type = "HC0")))),
    vif = unname(inflation[, 1]),
    p = plogis(link$fit), lower = plogis(link$fit - qnorm(0.975) * link$se.fit),
    upper = plogis(link$fit + qnorm(0.975) * link$se.fit),
    residual = residuals(fit, "response")[rows], pearson_residual = residuals(fit, "pearson")[rows],
    deviance_residual = residuals(fit, "deviance")[rows], leverage = hatvalues(fit)[rows],
    cooks_distance = cooks.distance(fit)[rows]
  )
}

discriminant_case <- function(package, name, formula, priors) {
  table <- na.omit(table_of(package, name))
  rows <- some_rows(nrow(table))
  posterior <- function(fit, ...) unname(predict(fit, table[rows, ], ...)$posterior)
  list(
    package = package, name = name, formula = deparse1(formula), rows = rows - 1, priors = priors,
    lda = posterior(lda(formula, table)), qda = posterior(qda(formula, table)),
    lda_with_priors = posterior(lda(formula, table, prior = priors)),
    qda_with_priors = posterior(qda(formula, table, prior = priors)),
    means = unname(lda(formula, table)$means)
  )
}

# nnet's optimiser needs scaled columns to come close to the maximum.
multinomial_case <- function(package, name, formula, weights = NULL) {
  table <- na.omit(table_of(package, name))
  table$w <- if (is.null(weights)) 1 else table[[weights]]
  numbers <- setdiff(names(table)[sapply(table, is.numeric)], c("w", weights))
  table[numbers] <- lapply(table[numbers], function(x) as.vector(scale(x)))
  fit <- do.call(multinom, list(
    formula, table, table$w, Hess = TRUE, trace = FALSE, reltol = 1e-16, maxit = 5000
  ))
  type2 <- Anova(fit, type = 2)
  list(
    package = package, name = name, formula = deparse1(formula), weights = weights,
    reference = fit$lev[1], terms = colnames(coef(fit)), estimate = unname(coef(fit)),
    std_error = unname(summary(fit)$standard.errors), deviance = deviance(fit), aic = AIC(fit),
    type2 = list(df = type2$Df, statistic = type2$`LR Chisq`)
  )
}

terms_case <- function(formula, ours) {
  table <- table_of("MASS", "birthwt")
  fit <- logistic(formula, table)
  outside <- transform(table[1:6, ], age = c(5, 12, 23, 30, 50, 70), lwt = c(40, 90, 120, 200, 300, 400))
  list(
    formula = ours, estimate = unname(coef(fit)), std_error = unname(sqrt(diag(vcov(fit)))),
    deviance = deviance(fit), outside = unname(predict(fit, outside))
  )
}

naive_case <- function(package, name, formula, laplace) {
  table <- table_of(package, name)
  table <- table[!is.na(table[[all.vars(formula)[1]]]), ]
  # Rows with gaps first, as they are the point.
  rows <- head(order(complete.cases(table[all.vars(formula)])), 40)
  fit <- naiveBayes(formula, table, laplace = laplace)
  list(
    package = package, name = name, formula = deparse1(formula), smoothing = laplace,
    rows = rows - 1, posterior = unname(predict(fit, table[rows, ], type = "raw", threshold = 0))
  )
}

fisher <- lda(Species ~ ., iris)

firth <- function(fit) {
  list(estimate = unname(coef(fit)), std_error = unname(summary(fit)$standard.errors))
}
endometrial <- glm(
  HG ~ NV + PI + EH, binomial, read.csv("endometrial.csv"),
  method = "brglmFit", type = "AS_mean", epsilon = 1e-12, maxit = 500
)
# No full-time worker has this flag, so three classes are quasi-separated.
women <- table_of("carData", "Womenlf")
women$flag <- as.numeric(women$hincome > 25 & women$partic != "fulltime")
separated <- brmultinom(partic ~ hincome + children + flag, women, type = "AS_mean", epsilon = 1e-11, maxit = 500)

birthwt <- table_of("MASS", "birthwt")
nested <- anova(logistic(low ~ age + smoke, birthwt), logistic(low ~ ns(age, 3) + smoke + lwt, birthwt), test = "LRT")
components <- prcomp(birthwt[c("age", "lwt", "ftv")], scale. = TRUE)

results <- list(
  versions = c(R.version.string, sapply(c("MASS", "brglm2", "car", "e1071", "nnet", "sandwich"), function(p) paste(p, packageVersion(p)), USE.NAMES = FALSE)),
  glm = list(
    birthwt = glm_case("MASS", "birthwt", low ~ age + lwt + factor(race) + smoke + ht + ui, "low ~ age + lwt + C(race) + smoke + ht + ui", "age"),
    pima = glm_case("MASS", "Pima.tr", type ~ npreg + glu + bp + skin + bmi + ped + age, "type ~ .", "npreg"),
    mroz = glm_case("carData", "Mroz", lfp ~ k5 + age + lwg + wc * inc + hc, "lfp ~ k5 + age + lwg + wc * inc + hc", "age"),
    cowles = glm_case("carData", "Cowles", volunteer ~ sex + neuroticism * extraversion, "volunteer ~ sex + neuroticism * extraversion", "neuroticism")
  ),
  discriminant = list(
    pima = discriminant_case("MASS", "Pima.tr", type ~ npreg + glu + bp + skin + bmi + ped + age, c(0.9, 0.1)),
    crabs = discriminant_case("MASS", "crabs", sex ~ sp + FL + RW + CL + CW + BD, c(0.3, 0.7)),
    chile = discriminant_case("carData", "Chile", vote ~ region + population + sex + age + income + statusquo, c(0.1, 0.2, 0.3, 0.4)),
    iris = discriminant_case("datasets", "iris", Species ~ Sepal.Length * Sepal.Width + Petal.Width, c(0.6, 0.3, 0.1))
  ),
  multinomial = list(
    women = multinomial_case("carData", "Womenlf", partic ~ hincome * children),
    chile = multinomial_case("carData", "Chile", vote ~ region + sex + age + education + income + statusquo),
    housing = multinomial_case("MASS", "housing", Sat ~ Infl * Type + Cont, "Freq")
  ),
  naive = list(
    chile = naive_case("carData", "Chile", vote ~ region + population + sex + age + education + income + statusquo, 1),
    survey = naive_case("MASS", "survey", Sex ~ Wr.Hnd + W.Hnd + Fold + Pulse + Clap + Smoke + Height + M.I, 0.5),
    pima = naive_case("MASS", "Pima.tr2", type ~ npreg + glu + bp + skin + bmi + ped + age, 0)
  ),
  fisher = list(
    scaling = unname(fisher$scaling), shares = fisher$svd^2 / sum(fisher$svd^2),
    coordinates = unname(predict(fisher)$x[some_rows(150), ]), rows = some_rows(150) - 1,
    rank_one = unname(predict(fisher, dimen = 1)$posterior[some_rows(150), ])
  ),
  terms = list(
    arithmetic = terms_case(low ~ log(lwt) + sqrt(age) + I((lwt + 10)^2 / age), "low ~ log(lwt) + sqrt(age) + I((lwt + 10)^2 / age)"),
    poly = terms_case(low ~ poly(lwt, 3) + poly(age, 2, raw = TRUE), "low ~ poly(lwt, 3) + poly(age, 2, raw=True)"),
    quad = terms_case(low ~ age + lwt + I(age^2) + I(age * lwt) + I(lwt^2), "low ~ quad(age, lwt)"),
    reference = terms_case(low ~ relevel(factor(race), "3") * lwt, "low ~ C(race, ref=3) * lwt"),
    nested = terms_case(low ~ factor(race) + factor(race):lwt, "low ~ C(race) / lwt"),
    no_margins = terms_case(low ~ age:lwt + smoke, "low ~ age:lwt + smoke"),
    spline = terms_case(low ~ ns(age, df = 3) * smoke + ns(lwt, knots = c(110, 150)), "low ~ ns(age, df=3) * smoke + ns(lwt, knots=[110, 150])")
  ),
  components = list(deviance = deviance(logistic(low ~ PC1 + PC2, cbind(birthwt, components$x))), size = abs(unname(coef(logistic(low ~ PC1 + PC2, cbind(birthwt, components$x)))))),
  nested = list(statistic = nested$Deviance[2], df = nested$Df[2], p_value = nested$`Pr(>Chi)`[2]),
  firth = list(
    endometrial = list(estimate = unname(coef(endometrial)), std_error = unname(sqrt(diag(vcov(endometrial)))), deviance = deviance(endometrial)),
    women = firth(separated)
  )
)
jsonlite::write_json(results, "reference.json", digits = I(12), auto_unbox = TRUE, pretty = TRUE, null = "null")
