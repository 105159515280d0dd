"""The plugins that ship with Prequent. They load through the same entry point as anyone's."""

from prequent.plugin import Register, hookimpl
from prequent_builtin.detectors import (
    depth,
    ellipsoids,
    neighbours,
    rare,
    reconstruction,
    sets,
    surprise,
    svm,
)
from prequent_builtin.feeds import file, kafka, nats
from prequent_builtin.imputers import blanket, donors, marginal, network, pre_image, regression
from prequent_builtin.scores import conditional, dirichlet, likelihood, nml, prequential
from prequent_builtin.searches import (
    annealing,
    auto,
    exact,
    genetic,
    ges,
    given_order,
    hill_climbing,
    mcmc,
    order_mcmc,
    order_search,
    pc,
    reversible_jump,
    structural_em,
    trees,
)
from prequent_builtin.sinks.alertmanager import Alertmanager
from prequent_builtin.sinks.log import Log
from prequent_builtin.sinks.pagerduty import PagerDuty
from prequent_builtin.sinks.slack import Slack
from prequent_builtin.sinks.webhook import Webhook


@hookimpl
def prequent_scores(register: Register) -> None:
    register("loglik", likelihood.LogLikelihood)
    register("aic", likelihood.AIC)
    register("bic", likelihood.BIC)
    register("mdl", likelihood.BIC)
    register("k2", dirichlet.K2)
    register("per_row", dirichlet.PerRow)
    register("bdeu", dirichlet.BDeu)
    register("bde", dirichlet.BDe)
    register("bds", dirichlet.BDs)
    register("bdj", dirichlet.BDJ)
    register("fnml", nml.FactorizedNML)
    register("qnml", nml.QuotientNML)
    register("cll", conditional.ConditionalLikelihood)
    register("prequential", prequential.Prequential)


@hookimpl
def prequent_searches(register: Register) -> None:
    register("auto", auto.Auto)
    register("given", auto.Given)
    register("exhaustive", exact.Exhaustive)
    register("exact", exact.Exact)
    register("chow_liu", trees.ChowLiu)
    register("tan", trees.TreeAugmented)
    register("augmented_naive_bayes", trees.AugmentedNaiveBayes)
    register("k2", given_order.ForwardK2)
    register("reverse_k2", given_order.ReverseK2)
    register("best_for_order", given_order.BestForOrder)
    register("hill_climbing", hill_climbing.HillClimbing)
    register("tabu", hill_climbing.Tabu)
    register("annealing", annealing.Annealing)
    register("genetic", genetic.Genetic)
    register("ges", ges.GES)
    register("order_search", order_search.OrderSearch)
    register("pc", pc.PC)
    register("structural_em", structural_em.StructuralEM)
    register("mcmc", mcmc.MetropolisHastings)
    register("tempered_mcmc", mcmc.Tempered)
    register("order_mcmc", order_mcmc.OrderMCMC)
    register("reversible_jump", reversible_jump.ReversibleJump)


@hookimpl
def prequent_imputers(register: Register) -> None:
    register("most_probable", network.MostProbable)
    register("posterior_draw", network.PosteriorDraw)
    register("data_augmentation", network.DataAugmentation)
    register("bound_and_collapse", network.BoundAndCollapse)
    register("complete_cases", network.CompleteCases)
    register("markov_blanket", blanket.MarkovBlanket)
    register("blank_state", blanket.BlankState)
    register("mode_or_mean", marginal.ModeOrMean)
    register("random_draw", marginal.RandomDraw)
    register("hot_deck", donors.HotDeck)
    register("nearest_neighbours", donors.NearestNeighbours)
    register("stochastic_regression", regression.StochasticRegression)
    register("chained_equations", regression.ChainedEquations)
    register("pre_image", pre_image.PreImage)


@hookimpl
def prequent_detectors(register: Register) -> None:
    register("auto", surprise.Auto)
    register("surprise", surprise.Surprise)
    register("conditional", surprise.Conditional)
    register("conflict", surprise.Conflict)
    register("window", surprise.Window)
    register("mahalanobis", ellipsoids.Mahalanobis)
    register("mcd", ellipsoids.MCD)
    register("mve", ellipsoids.MVE)
    register("bacon", ellipsoids.BACON)
    register("depth", depth.Depth)
    register("distance", neighbours.DistanceBased)
    register("lof", neighbours.LOF)
    register("cof", neighbours.COF)
    register("loci", neighbours.LOCI)
    register("pca", reconstruction.PCA)
    register("gha", reconstruction.GHA)
    register("kernel_pca", reconstruction.KernelPCA)
    register("autoencoder", reconstruction.Autoencoder)
    register("one_class_svm", svm.OneClassSVM)
    register("set_kernel", sets.SetKernel)
    register("palm", rare.PALM)
    register("nndb", rare.NNDB)


@hookimpl
def prequent_sinks(register: Register) -> None:
    register("log", Log)
    register("webhook", Webhook)
    register("slack", Slack)
    register("pagerduty", PagerDuty)
    register("alertmanager", Alertmanager)


@hookimpl
def prequent_feeds(register: Register) -> None:
    register("file", file.File)
    register("kafka", kafka.Kafka)
    register("nats", nats.Nats)
